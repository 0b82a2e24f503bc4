import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { type Link, everyLink } from "../../city/packs/graph.ts"
import { labelOf, nameOf } from "../../city/packs/imports.ts"
import { checkImports, importGraph, lockState, reasonsFor } from "../../city/packs/inspect.ts"
import { isRemote } from "../../city/packs/source.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { withProcesses } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"
import { importScope } from "./scope.ts"

/** Scripts split these lines at tabs. */
const row = (...cells: ReadonlyArray<string | undefined>): string => cells.map((cell) => oneLine(cell ?? "")).join("\t")

const stateOf = ({ kind, pin }: Link): string => (kind === "remote" ? (pin?.version ?? "(unlocked)") : `(${kind})`)

const tree = (link: Link, name: string): Array<string> => {
  const { source, version } = link.import
  const state = [
    stateOf(link),
    version && version !== stateOf(link) ? `(${version})` : [],
    link.problem ? "(missing)" : [],
  ]
  const inner = link.imports.flatMap((next) => tree(next, nameOf(next.import)))
  return [oneLine([name, ...state.flat(), "-", source].join(" ")), ...inner.map((line) => `  ${line}`)]
}

export const list: Command = command({
  summary: "List imports: name, source, allowed versions and locked version",
  examples: ["gc import list", "gc import list --tree --rig shop"],
  flags: { asTree: flag.boolean("--tree", "Show what each pack imports beneath it") },
  run: ({ asTree }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* importScope
      const graph = yield* attempt(() => importGraph(city, rig))
      const label = rig === undefined ? labelOf : nameOf
      if (asTree) return yield* print(graph.flatMap((link) => tree(link, label(link.import))))
      const indirect = everyLink(graph).filter(
        ({ kind, import: { source } }) => kind === "remote" && !graph.some((link) => link.import.source === source),
      )
      yield* print([
        ...graph.map((link) => row(label(link.import), link.import.source, link.import.version, stateOf(link))),
        ...new Set(indirect.map((link) => row("(transitive)", link.import.source, "", stateOf(link)))),
      ])
    }),
})

export const status: Command = command({
  summary: "Show every declared import beside its pin in packs.lock",
  examples: ["gc import status --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* importScope
      const [graph, { file, hash, pins }] = yield* attempt(() => [importGraph(city, rig), lockState(city)] as const)
      const imports = graph.map(({ import: entry, kind, pack, pin }) => ({
        name: `${entry.scope}:${nameOf(entry)}`,
        source: entry.source,
        constraint: entry.version,
        kind: isRemote(entry.source) ? "remote" : "path",
        path: kind === "path" ? pack?.path : undefined,
        pin: entry.legacy === undefined ? pins.get(entry.source) : pin && { version: pin.version, commit: pin.commit },
      }))
      if (json) {
        const locked_packs = [...pins].map(([source, pin]) => ({ source, ...pin }))
        return yield* printResult({
          root: city.path,
          packs_lock_path: file,
          packs_lock_sha256: hash,
          imports,
          locked_packs,
        })
      }
      yield* print([
        `packs.lock sha256: ${hash ?? "(missing)"}`,
        ...imports.map(({ name, source, constraint, kind, pin }) =>
          row(name, source, constraint, kind, pin?.version ?? (kind === "remote" ? "(unlocked)" : ""), pin?.commit),
        ),
      ])
    }),
})

export const check: Command = command({
  summary: "Check that the imports, packs.lock and the cache agree",
  details: "It uses no network and changes nothing. The exit code is 1 if they do not.",
  examples: ["gc import check"],
  run: () =>
    Effect.gen(function* () {
      const { city } = yield* importScope
      const { remotes, issues } = yield* withProcesses(checkImports(city))
      if (issues.length === 0) return yield* print(`Import state OK: ${remotes} remote import(s) checked`)
      const lines = issues.map((issue) => `  ${formatDiagnostic(issue)}`)
      yield* print([
        `Import state has ${issues.length} issue(s):`,
        ...lines,
        '"gc import install" repairs the lock and the cache.',
      ])
      return 1
    }),
})

export const why: Command = command({
  summary: "Show what brings a pack into the city",
  examples: ["gc import why review"],
  args: { wanted: argument.required("name-or-source") },
  run: ({ wanted }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* importScope
      const reasons = yield* attempt(() => reasonsFor(city, wanted, rig))
      const { link, via } = reasons[0]!
      yield* print([
        `${nameOf(link.import)} ${via.length === 1 ? "is a direct import" : "is present transitively"}`,
        `source: ${link.import.source}`,
        ...(link.import.version ? [`constraint: ${link.import.version}`] : []),
        ...(link.pin ? [`resolved: ${link.pin.version}`] : []),
        ...reasons.map((reason) => `via: ${reason.via.join(" -> ")}`),
      ])
    }),
})
