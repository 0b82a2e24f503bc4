// The words that could come next on a command line.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { gcHome } from "../../city/home.ts"
import { listBeads } from "../../engine/read/beads.ts"
import { type Command, Globals } from "../frontend/command.ts"
import { flagsOf, resolve, type Resolved } from "../frontend/resolve.ts"
import { tokensOf } from "../frontend/run.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { currentPlace } from "../place.ts"

export type Candidate = readonly [word: string, description: string]
type Source = (start: string) => Effect.Effect<ReadonlyArray<Candidate>, GcError, Globals>

const MOST_BEADS = 200
const LIVE = ["claimed", "ready", "queued", "idle", "parked"] as const

const beadsWhere =
  (query: Partial<Parameters<typeof listBeads>[0]>): Source =>
  (start) =>
    Effect.flatMap(currentWorkspace, (workspace) => {
      const where: typeof query.where = (bead) => bead.id.startsWith(start) && (query.where?.(bead) ?? true)
      const found = listBeads({
        phases: LIVE,
        order: "newest",
        limit: MOST_BEADS,
        idContains: start || undefined,
        ...query,
        where,
      })
      return Effect.map(reading(workspace, found), (beads) => beads.map(({ id, title }): Candidate => [id, title]))
    })

const inPlace =
  (read: (place: Effect.Effect.Success<typeof currentPlace>) => Promise<ReadonlyArray<string>>, what: string): Source =>
  () =>
    Effect.flatMap(currentPlace, (place) =>
      Effect.map(
        Effect.promise(() => read(place)),
        (names) => names.map((name): Candidate => [name, what]),
      ),
    )

const agents = inPlace(
  async ({ city }) =>
    (await import("../../city/config/agents.ts")).readRoster(city).agents.map(({ address }) => address),
  "agent",
)

const running: Source = () =>
  Effect.gen(function* () {
    const { readCensus } = yield* Effect.promise(() => import("../../city/sessions/read.ts"))
    const { sessions } = yield* reading(yield* currentWorkspace, readCensus)
    return sessions.map(({ alias, id }): Candidate => [alias, `session ${id}`])
  })

const SOURCES = {
  bead: [beadsWhere({ where: ({ type }) => type !== "message" && type !== "session" })],
  run: [beadsWhere({ where: ({ id, runId }) => id === runId })],
  loop: [beadsWhere({ labels: ["gc:convergence"] })],
  convoy: [beadsWhere({ types: ["convoy"] })],
  mail: [beadsWhere({ types: ["message"] })],
  agent: [agents],
  session: [running, agents],
  rig: [inPlace(async ({ city }) => city.rigs.map(({ name }) => name), "rig")],
  formula: [
    inPlace(async (place) => {
      const [{ formulaLayers }, { listFormulas }] = await Promise.all([
        import("../../city/config/formula-layers.ts"),
        import("../../formula/index.ts"),
      ])
      return listFormulas(formulaLayers(place).layers).map(({ name }) => name)
    }, "formula"),
  ],
  order: [
    inPlace(
      async ({ city }) =>
        [...(await import("../../city/orders/catalog.ts")).readCatalog(city).orders.values()].map(({ name }) => name),
      "order",
    ),
  ],
  city: [
    () =>
      Effect.flatMap(
        Effect.promise(() => import("../../city/supervisor/registry.ts")),
        ({ readRegistry }) =>
          attempt(() => readRegistry(gcHome(process.env)).map(({ name, path }): Candidate => [name, path])),
      ),
  ],
} satisfies Record<string, ReadonlyArray<Source>>

const ALIASES: Readonly<Record<string, string>> = {
  target: "agent",
  address: "session",
  molecule: "run",
  workflow: "run",
}

/** By what the help calls an argument or a flag's value. A plain `name` or `id` is of whatever the command is about. */
const sourcesFor = (label: string, [group = ""]: ReadonlyArray<string>): Array<Source> =>
  label
    .toLowerCase()
    .replaceAll(/[<>[\]]|\.\.\./g, "")
    .split("|")
    .flatMap((word) => {
      const own =
        word === "name"
          ? label.includes("path")
            ? "city"
            : group
          : /(^|-)ids?$/.test(word)
            ? ["mail", "convoy"].includes(group)
              ? group
              : "bead"
            : word
      const kind = Object.hasOwn(ALIASES, own) ? ALIASES[own]! : own
      return Object.hasOwn(SOURCES, kind) && !/^(nudge|wait)-/.test(word) ? SOURCES[kind as keyof typeof SOURCES] : []
    })

const subcommandsOf =
  ({ subcommands = {}, hidden = [] }: Command, start: string): Source =>
  () =>
    Effect.promise(() =>
      Promise.all(
        Object.entries(subcommands)
          .filter(([word]) => word.startsWith(start) && !hidden.includes(word))
          .map(async ([word, load]): Promise<Candidate> => [word, (await load()).summary]),
      ),
    )

const fixed =
  (found: ReadonlyArray<Candidate>): Source =>
  () =>
    Effect.succeed(found)

const sourcesAt = (resolved: Resolved, start: string): Array<Source> => {
  const { command, path, rest } = resolved
  const flags = flagsOf(command)
  const open = flags.find(({ spellings, placeholder }) => placeholder && spellings.includes(rest.at(-1) ?? ""))
  if (open)
    return open.choices
      ? [fixed(open.choices.map((choice) => [choice, ""]))]
      : sourcesFor(
          open.name === "--rig" ? "rig" : open.placeholder! === "NAME" ? open.name.slice(2) : open.placeholder!,
          [],
        )
  if (start.startsWith("-")) return [fixed(flags.map(({ name, help }) => [name, help]))]
  const [args, { length }] = [Object.values(command.args ?? {}), tokensOf(resolved).positionals]
  const argument = args[length] ?? args.filter(({ usage }) => usage.includes("...")).at(-1)
  return [
    ...(length === 0 ? [subcommandsOf(command, start)] : []),
    ...(argument ? sourcesFor(argument.usage, path) : []),
  ]
}

/** The last word is the one that is being typed. What cannot be read offers nothing. */
export const candidates = (root: Command, words: ReadonlyArray<string>): Effect.Effect<Array<Candidate>> =>
  Effect.gen(function* () {
    const start = words.at(-1)?.trim() ?? ""
    const resolved = yield* Effect.promise(() => resolve(root, words.slice(0, -1)))
    const given = (name: string): string | undefined => tokensOf(resolved).values.get(name)?.[0]
    const globals = { city: given("--city"), rig: given("--rig"), store: given("--store") }
    const found = yield* Effect.forEach(sourcesAt(resolved, start), (source) =>
      Effect.catchAllCause(source(start), () => Effect.succeed([])),
    ).pipe(Effect.provideService(Globals, globals))
    return [
      ...new Map(
        found
          .flat()
          .filter(([word]) => word !== "" && word.startsWith(start))
          .toReversed(),
      ),
    ].toReversed()
  })
