// Looking at a running session through its runtime, which only its own machine can do.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { redact } from "../../base/secrets.ts"
import { readRoster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import type { RuntimeError, RuntimeService, Session as Process } from "../runtime/service.ts"
import { knownSecrets } from "../supervisor/environment.ts"
import { hostOf } from "./read.ts"
import type { Session } from "./record.ts"
import { agentIn, type Stage } from "./stage.ts"

export interface Viewer extends Pick<Stage, "runtime" | "env" | "store"> {
  readonly city: City
}

const through = <A>(
  { city, runtime }: Viewer,
  { life, name, alias }: Session,
  use: (runtime: RuntimeService, process: Process) => Effect.Effect<A, Refusal | RuntimeError>,
): Effect.Effect<A, GcError> =>
  Effect.gen(function* () {
    if (life?.incarnation === undefined) return yield* new Refusal("conflict", `${alias} is not running.`)
    if (life.host !== hostOf(city.path)) return yield* new Refusal("conflict", `${alias} runs on another machine.`)
    const used = use(yield* runtime(life.runtime), { name, incarnation: life.incarnation })
    return yield* Effect.catchTag(used, "RuntimeError", ({ message }) => new Refusal("conflict", message))
  })

/** A secret that spans lines is hidden only if all of it is read. */
const MARGIN = 100

/** Its last lines of output, with the secrets that this environment knows of hidden. */
export const peekSession = (viewer: Viewer, session: Session, lines: number): Effect.Effect<string, GcError> =>
  Effect.gen(function* () {
    if (lines < 1) return yield* new Refusal("invalid_argument", "--lines must be at least 1.")
    const text = yield* through(viewer, session, (runtime, process) => runtime.peek(process, lines + MARGIN))
    const { secretsOf } = yield* Effect.promise(() => import("../launch/index.ts"))
    const { city, env, store } = viewer
    const roster = yield* attempt(() => readRoster(city))
    const agent = agentIn(roster, session)
    const secrets = [...(agent ? secretsOf(roster, agent, env) : []), ...knownSecrets(env, { store })]
    return redact(text, secrets).split("\n").slice(-lines).join("\n")
  })

export const attachSession = (viewer: Viewer, session: Session): Effect.Effect<void, GcError> =>
  through(viewer, session, (runtime, process) => runtime.attach(process))

export const switchTerminals = (viewer: Viewer, from: Session, to: Session): Effect.Effect<number, GcError> =>
  through(viewer, from, (runtime, process) =>
    runtime.switchTerminals(process, { name: to.name, incarnation: to.life!.incarnation! }),
  )

/** By its runtime where that can be asked, and otherwise by its record. */
export const lastActive = (viewer: Viewer, session: Session): Effect.Effect<number> =>
  through(viewer, session, (runtime, process) => runtime.lastActivity(process)).pipe(
    Effect.orElseSucceed(() => undefined),
    Effect.map((seen) => seen?.getTime() ?? session.life?.startedAt ?? session.ended?.at ?? session.createdAt),
  )
