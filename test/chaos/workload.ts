// The workflows that chaos runs: random graphs, and a formula with a fan-out, a scope and a command.
import { appendFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { type Formula, type FormulaHandler, loadFormula, type Runnable } from "../../src/index.ts"
import { type Graph, graphFlows } from "../fixtures/graphs.ts"

/** A line of the log, which every handler and command adds to as it starts. */
export interface Call {
  readonly runId: string
  readonly stepId: string
  readonly attempt: number
  readonly outputs?: Record<string, unknown>
}

export interface Workload {
  readonly graphs: ReadonlyArray<Runnable<undefined>>
  readonly batch: Formula
}

export const logIn = (dir: string): string => join(dir, "calls.jsonl")

const HEAD = 'requires = { formula_compiler = ">=2.0.0" }'
const MEMBER = 'metadata = { "gc.scope_ref" = "box", "gc.scope_role" = "member", "gc.on_fail" = "abort_scope" }'

const filesFor = (dir: string): Record<string, string> => ({
  "batch.toml": `formula = "batch"\n${HEAD}\nvars = { size = "", broken = "" }\nsteps = [
    { id = "scan", title = "Scan", on_complete = { for_each = "output.items", bond = "each", vars = { item = "{item}" } } },
    { id = "box", title = "Box", needs = ["sum", "ship"], metadata = { "gc.kind" = "scope", "gc.scope_name" = "box", "gc.scope_role" = "body" } },
    { id = "sum", title = "Sum", needs = ["scan"], ${MEMBER} },
    { id = "ship", title = "Ship", needs = ["sum"], exec.command = ["sh", ${JSON.stringify(join(dir, "ship.sh"))}], retry = { max_attempts = 2, backoff = "10ms" }, ${MEMBER} },
    { id = "tidy", title = "Tidy", needs = ["box"], metadata = { "gc.kind" = "cleanup", "gc.scope_ref" = "box", "gc.scope_role" = "teardown" } }]`,
  "each.toml": `formula = "each"\ntype = "expansion"\nvars = { item = "" }
    template = [{ id = "{target}.square", title = "Square {item}" }]`,
  // With its first attempt failing, the step has none to spare for a crash.
  "ship.sh": `echo '{"runId":"'$GC_RUN_ID'","stepId":"ship","attempt":'$GC_ATTEMPT'}' >> "$(dirname "$0")/calls.jsonl"
    sleep 0.05
    test $GC_ATTEMPT = 2 && cat "$GC_OUTPUTS"`,
})

export const writeWorkload = (dir: string, graphs: ReadonlyArray<Graph>): void => {
  const files = { ...filesFor(dir), "graphs.json": JSON.stringify(graphs) }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text)
}

export const loadWorkload = async (dir: string, graphs: ReadonlyArray<Graph>): Promise<Workload> => {
  const logged =
    (handler: FormulaHandler): FormulaHandler =>
    async (step) => {
      const { runId, stepId, attempt } = step
      appendFileSync(logIn(dir), `${JSON.stringify({ runId, stepId, attempt })}\n`)
      await sleep(Math.random() * 100)
      return handler(step)
    }
  const batch = (await loadFormula(join(dir, "batch.toml"))).handle({
    scan: logged(({ vars }) => ({ items: Array.from({ length: Number(vars["size"]) }, (_, i) => i + 1) })),
    square: logged(({ vars }) => Number(vars["item"]) ** 2),
    sum: logged(({ vars, outputs }) => {
      if (vars["broken"] === "true") throw new Error("planned")
      return (outputs["scan-fanout"] as Array<number>).reduce((total, square) => total + square)
    }),
    tidy: logged(() => "tidy"),
  })
  return { graphs: graphFlows({ graphs, log: logIn(dir) }), batch }
}
