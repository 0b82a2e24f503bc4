// What commands and check scripts find around them.
import { mkdir } from "node:fs/promises"
import { join, resolve } from "node:path"
import { Key } from "../../base/keys.ts"
import { secretsIn } from "../../base/secrets.ts"
import { environmentName } from "../../formula/index.ts"
import { type Claim, workDirOf } from "./claim.ts"
import { positionOf, varsOf } from "./handler.ts"

export type Environment = Readonly<Record<string, string | undefined>>

/** The directory named by the bead, or by the nearest control above it. */
export const namedWorkDir = ({ bead, owners, run }: Claim): string | undefined => {
  const named = workDirOf([bead, ...owners])
  return named === undefined ? undefined : resolve(run.settings.place.dir, named)
}

/** Variables of an outer step, when a worker is itself started by one, would be taken for this step's. */
const STEP_VARIABLE = /^GC_(VAR_.*|FEEDBACK|WORK_DIR|OUTPUTS|MAX_ITERATIONS|MOLECULE_DIR|ARTIFACT_DIR)$/

export const inherited = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !STEP_VARIABLE.test(name)))

/** What a worker has to give its processes. It is asked for as each starts, and never stored. */
export interface Variables {
  /** The worker's own environment. A city's check scripts get little of it. */
  readonly ambient: Environment
  /** What a config sets for all of them. */
  readonly configured: Environment
  /** To hide in what they print. Longest first. */
  readonly secrets: ReadonlyArray<string>
}

export const processVariables = (): Variables => ({
  ambient: process.env,
  configured: {},
  secrets: secretsIn(process.env),
})

/** The `GC_*` variables of a step. In a city, this also makes the step's artifact directory. */
export const stepEnvironment = async (claim: Claim): Promise<Environment> => {
  const { bead, round, run } = claim
  const { dir, city } = run.settings.place
  const { attempt, iteration, idempotencyKey } = positionOf(claim)
  const subject = round ?? bead
  const check = [bead, ...claim.owners].find(({ step }) => step.action.kind === "check" || step.action.kind === "loop")
  const vars = Object.entries(varsOf(claim)).map(([name, value]) => [environmentName(name), value])
  const env: Environment = {
    ...(Object.fromEntries(vars) as Environment),
    GC_BEAD_ID: subject.id,
    GC_RUN_ID: run.id,
    GC_WISP_ID: run.id,
    GC_ATTEMPT: String(attempt),
    GC_ITERATION: String(iteration),
    GC_MAX_ITERATIONS: check?.metadata[Key.maxAttempts],
    GC_IDEMPOTENCY_KEY: idempotencyKey,
    GC_FEEDBACK: subject.metadata[Key.feedback],
    GC_STORE_PATH: dir,
    GC_WORK_DIR: namedWorkDir(claim),
  }
  if (city === undefined) return env
  const runDir = join(city, ".gc", "molecules", run.id)
  const artifacts = join(runDir, "artifacts", subject.id)
  await mkdir(artifacts, { recursive: true })
  return {
    ...env,
    GC_CITY: city,
    GC_CITY_PATH: city,
    GC_CITY_RUNTIME_DIR: join(city, ".gc", "runtime"),
    GC_MOLECULE_DIR: runDir,
    GC_ARTIFACT_DIR: artifacts,
    BEADS_DIR: join(dir, ".beads"),
  }
}
