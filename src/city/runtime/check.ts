// `gc runtime check`: one session's life, with every operation tried on the way.
import { Refusal } from "../../base/errors.ts"
import { isAbsent, outputOf, type Reply, type Script, timeOf, truthOf } from "./protocol.ts"
import {
  ABSENT,
  demand,
  judge,
  shakeHands,
  skip,
  type Trial,
  type TrialOptions,
  type Verdict,
  withTrial,
} from "./trial.ts"

type Probe = () => Promise<Verdict | void>

const metadata = async ({ call }: Trial): Promise<Verdict | void> => {
  const [key, value] = ["GC_CHECK", "a value"]
  const set = await call("set-meta", value, key)
  if (isAbsent(set)) return ABSENT
  outputOf(set)
  demand(outputOf(await call("get-meta", "", key)) === value, "get-meta did not print what set-meta was given")
  outputOf(await call("remove-meta", "", key))
  return demand(outputOf(await call("get-meta", "", key)) === "", "get-meta printed a value after remove-meta")
}

const whileRunning = (trial: Trial, declared: ReadonlyArray<string>, needsNudge: boolean): Array<[string, Probe]> => {
  const probe =
    (required: boolean, read: (reply: Reply) => unknown, ...words: Parameters<Trial["call"]>): Probe =>
    async () => {
      const reply = await trial.call(...words)
      return isAbsent(reply) && !required ? ABSENT : void read(reply)
    }
  const listed = (reply: Reply): void =>
    demand(outputOf(reply).split(/\s+/).includes(trial.name), `${trial.name} is running, but is not listed`)
  return [
    ["lifecycle: is-running after start", () => trial.expectRunning(true)],
    [
      "capability report-attachment: is-attached",
      probe(declared.includes("report-attachment"), truthOf, "is-attached"),
    ],
    [
      "capability report-activity: get-last-activity",
      probe(declared.includes("report-activity"), timeOf, "get-last-activity"),
    ],
    ["capability proc.exec: exec", probe(declared.includes("proc.exec"), outputOf, "exec", "true")],
    ["optional: process-alive", probe(false, truthOf, "process-alive", "sleep\n")],
    [`${needsNudge ? "required" : "optional"}: nudge`, probe(needsNudge, outputOf, "nudge", "gc runtime check")],
    ["optional: metadata round-trip", () => metadata(trial)],
    ["optional: peek", probe(false, outputOf, "peek", "", "10")],
    ["optional: list-running", probe(false, listed, "list-running")],
    // Last, because it may end the session.
    ["optional: interrupt", probe(false, outputOf, "interrupt")],
  ]
}

export const checkRuntime = async (
  script: Script,
  options: TrialOptions & { readonly needsNudge: boolean },
): Promise<Array<Verdict & { readonly name: string }>> => {
  if (options.name !== undefined && (await script(["is-running", options.name])).stdout.trim() === "true")
    throw new Refusal(
      "conflict",
      `a session "${options.name}" is running, and the check would stop it. Choose another name.`,
    )
  const { protocol, verdict } = await shakeHands(script)
  return withTrial(script, options, async (trial) => {
    const start = await judge(() => trial.must("start"))
    const results = [
      { name: "protocol handshake", ...verdict },
      { name: "lifecycle: start", ...start },
    ]
    const rest: Array<[string, Probe]> = [
      ...whileRunning(trial, protocol.capabilities, options.needsNudge),
      ["lifecycle: stop", () => trial.must("stop")],
      ["lifecycle: is-running after stop", () => trial.expectRunning(false)],
      ["lifecycle: stop idempotent", () => trial.must("stop")],
    ]
    for (const [name, probe] of rest)
      results.push({ name, ...(start.status === "PASS" ? await judge(probe) : skip("start failed")) })
    return results
  })
}
