// Running an order's `exec` or `check`.
import { orderedId } from "../../base/ids.ts"
import { LIMITS } from "../../base/limits.ts"
import type { City } from "../config/city.ts"
import { runShell, type ShellCommand, type ShellResult } from "../shell.ts"
import { orderVariables } from "./environment.ts"
import type { Tools } from "./firing.ts"
import type { Order, OrderTrigger } from "./order.ts"

export const runOrderShell = (
  { processes, host }: Tools,
  city: City,
  order: Order,
  command: Omit<ShellCommand, "keepBytes">,
): Promise<ShellResult> =>
  runShell(processes, { city, rig: order.rig }, host, {
    ...command,
    env: orderVariables(city, order, command.env),
    keepBytes: LIMITS.logBytes,
  })

export const runCheck = (
  tools: Tools,
  city: City,
  order: Order,
  { check, timeoutMs }: Extract<OrderTrigger, { kind: "condition" }>,
  signal: AbortSignal,
): Promise<ShellResult> =>
  runOrderShell(tools, city, order, { text: check, timeoutMs, env: {}, tag: orderedId("check"), signal })
