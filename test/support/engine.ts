import { join } from "node:path"
import { expect, onTestFinished, vi } from "vitest"
import {
  type Engine,
  type Formula,
  loadFormula,
  openEngine,
  type RunHandle,
  type Runnable,
  type Wait,
  type WorkerOptions,
} from "../../src/index.ts"
import { type Files, makeDirectory } from "./city.ts"

/** An engine that is closed when the test ends. */
export const open = async (store: string, ...workflows: ReadonlyArray<Runnable>): Promise<Engine> => {
  const engine = await openEngine({ store, workflows })
  onTestFinished(() => engine.close())
  return engine
}

export const working = async (
  store: string,
  workflows: ReadonlyArray<Runnable>,
  options?: WorkerOptions,
): Promise<Engine> => {
  const engine = await open(store, ...workflows)
  await engine.work({ graceMs: 0, ...options })
  return engine
}

/** Each step's state, by id. */
export const states = async (run: RunHandle<unknown>): Promise<Record<string, string>> =>
  Object.fromEntries((await run.status()).steps.map((step) => [step.id, step.state]))

/** Retries an assertion until it holds. */
export const eventually = <A>(assertion: () => A | Promise<A>): Promise<A> =>
  vi.waitFor(assertion, { timeout: 60_000, interval: 10 })

export interface Latch {
  readonly opened: Promise<void>
  readonly open: () => void
}

export const latch = (): Latch => {
  let release!: () => void
  const opened = new Promise<void>((resolve) => (release = resolve))
  return { opened, open: release }
}

export const aborted = (signal: AbortSignal): Promise<never> =>
  new Promise((_, reject) =>
    signal.aborted ? reject(signal.reason) : signal.addEventListener("abort", () => reject(signal.reason)),
  )

/** A v2 formula named `flow` with these steps, beside other files. `DIR` in any of them stands for their directory. */
export const formulaWith = async (steps: string, files: Files = {}): Promise<{ flow: Formula; dir: string }> => {
  const { path: dir, write } = makeDirectory()
  const all = { ...files, "flow.toml": `formula = "flow"\nrequires = { formula_compiler = ">=2.0.0" }\n${steps}` }
  write(Object.fromEntries(Object.entries(all).map(([name, text]) => [name, text.replaceAll(/\bDIR\b/g, dir)])))
  return { flow: await loadFormula(join(dir, "flow.toml")), dir }
}

/** Resolves once a step is waiting for this kind of thing, and gives that wait. */
export const waits = (run: RunHandle<unknown>, stepId: string, kind: Wait["kind"]): Promise<Wait> =>
  eventually(async () => {
    const wait = (await run.status()).steps.find(({ id }) => id === stepId)?.waitingFor
    expect(wait?.kind).toBe(kind)
    return wait!
  })
