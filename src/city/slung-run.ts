// A sling from an application, which always starts a run, so that there is something to await.
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import type { Logger } from "../base/logger.ts"
import type { Ledger } from "../engine/ledger.ts"
import type { Processes } from "../engine/processes.ts"
import { getBeads } from "../engine/read/beads.ts"
import type { Store } from "../engine/store.ts"
import { findAgent, readRoster } from "./config/agents.ts"
import { placeOfBead, readCity, rigNamed } from "./config/city.ts"
import { corePackPath } from "./config/packs.ts"
import { PLAIN_SLING, type Subject } from "./sling/request.ts"
import { sling } from "./sling/sling.ts"

/** Text, whose first line becomes a bead's title; a bead that exists; or a formula that needs no bead. */
export type Work =
  | string
  | { readonly title: string; readonly description?: string }
  | { readonly bead: string }
  | { readonly formula: string }

export interface SlingOptions {
  /** The formula to run on the text or bead. Default: the agent's `default_sling_formula`, or else `mol-do-work`. */
  readonly on?: string
  readonly vars?: Readonly<Record<string, string>>
  /** Of the run. */
  readonly title?: string
  /** Run steps even though what they need has failed. */
  readonly keepGoing?: boolean
  /** Take the bead from whoever has claimed it. */
  readonly reassign?: boolean
  /** Also cross rigs, and cancel a run that has the bead. */
  readonly force?: boolean
}

export const SLING_OPTIONS: ReadonlyArray<keyof SlingOptions> = [
  "on",
  "vars",
  "title",
  "keepGoing",
  "reassign",
  "force",
]

interface Request {
  readonly path: string
  readonly rig: string | undefined
  readonly store: string
  readonly agent: string
  readonly work: Work
  readonly logger: Logger
}

const invalid = (message: string): Refusal => new Refusal("invalid_argument", message)

/** Text is never taken for a bead's id, as it may be on the command line. */
const subjectOf = (work: Work): Subject => {
  if (typeof work === "string") {
    const [title = "", description = ""] = work.trim().split(/\r?\n(.*)/s)
    return subjectOf({ title: title.trim(), description: description.trim() })
  }
  const { title, description = "", bead, formula } = (work ?? {}) as Record<string, unknown>
  if ([title, bead, formula].filter((given) => given !== undefined).length === 1) {
    if (typeof bead === "string") return { kind: "word", word: bead }
    if (typeof formula === "string") return { kind: "formula", formula }
    if (typeof title === "string" && title.trim() && typeof description === "string")
      return { kind: "text", title, description }
  }
  throw invalid("Work is text that is not empty, { title, description }, { bead } or { formula }.")
}

/** Gives the run's id. The config is read afresh, as `gc sling` reads it. */
export const slingRun = (
  request: Request,
  options: SlingOptions,
): Effect.Effect<string, GcError, Ledger | Store | Processes> =>
  Effect.gen(function* () {
    const { vars = {}, title, keepGoing = false, reassign = false, force = false } = options
    const subject = yield* attempt(() => subjectOf(request.work))
    const [odd] = Object.entries(vars).find(([, value]) => typeof value !== "string") ?? []
    if (odd !== undefined) return yield* invalid(`The variable "${odd}" must be a string.`)
    const [bead] = subject.kind === "word" ? yield* getBeads([subject.word]) : []
    if (bead && (bead.type === "convoy" || bead.runId !== null) && options.on === undefined)
      return yield* invalid(`${bead.id} is a convoy or part of a run, so name a formula with "on".`)
    const { place, agent } = yield* attempt(() => {
      const city = readCity(request.path)
      const rig = request.rig === undefined ? undefined : rigNamed(city, request.rig)
      const near = (bead && placeOfBead(city, bead.id).rig) ?? rig
      return { place: { city, rig }, agent: findAgent(readRoster(city), request.agent, near?.name) }
    })
    const fallback =
      subject.kind === "formula" || agent.defaultFormula
        ? undefined
        : join(corePackPath(), "formulas", "mol-do-work.toml")
    const slung = yield* sling(
      place,
      {
        ...PLAIN_SLING,
        target: agent.address,
        subject,
        on: options.on ?? fallback,
        vars,
        title,
        keepGoing,
        reassign,
        force,
      },
      "library",
      request.store,
    )
    for (const warning of slung.warnings) request.logger.warn(warning)
    const id = slung.workflowId ?? slung.moleculeId
    return (
      id ??
      (yield* new Refusal("conflict", `${slung.beadId} was slung to ${slung.target}, but has no one run to await.`))
    )
  })
