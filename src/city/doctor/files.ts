// Checks of a city's files and of the machine. Each asks the code that would use them.
import { chmodSync, existsSync, statSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { listFormulas } from "../../formula/index.ts"
import type { Roster } from "../config/agents.ts"
import { Findings } from "../config/check/findings.ts"
import { formulaLayers } from "../config/formula-layers.ts"
import { lintFormula } from "../lint/contents.ts"
import { readCatalog } from "../orders/catalog.ts"
import { checkImports } from "../packs/inspect.ts"
import { installImports } from "../packs/install.ts"
import { chooseRuntime } from "../runtime/choose.ts"
import { findProgram } from "../runtime/program.ts"
import { outlook, unfitAgents } from "../status/outlook.ts"
import { withSecretsFile, withoutCaller } from "../supervisor/environment.ts"
import { type Check, NEEDS_CONFIG, type Patient, type Verdict, diagnosed, verdictOn } from "./check.ts"

const ofRoster =
  (judge: (roster: Roster, patient: Patient) => Verdict): Check["run"] =>
  (patient) =>
    attempt(() => (patient.roster ? judge(patient.roster, patient) : NEEDS_CONFIG))

const imports: Check = {
  name: "imports",
  description: "Every imported pack is locked, installed and unchanged",
  advice: 'Run "gc import install". For a local pack, correct its source. Save any edits to a fetched pack first.',
  run: ({ roster }) =>
    Effect.gen(function* () {
      if (!roster) return NEEDS_CONFIG
      const { remotes, issues } = yield* checkImports(roster.city)
      // Any other issue would have an install move a pin, or write over someone's edits.
      const onlyMissing = issues.every(({ message }) => message.startsWith("missing-"))
      const verdict = diagnosed(issues, `${remotes} fetched pack(s), all as locked`)
      return { ...verdict, fix: onlyMissing ? installImports(roster.city) : undefined }
    }),
}

const config: Check = {
  name: "city-config",
  description: "The config of the city, its packs and its agents is valid",
  advice: 'Edit the lines that are named. "gc config explain" shows where a value comes from.',
  run: ({ roster, diagnostics }) =>
    Effect.succeed(diagnosed(diagnostics, `${roster?.agents.length} agent(s), ${roster?.city.rigs.length} rig(s)`)),
}

const rigs: Check = {
  name: "rigs",
  description: "Every rig's directory is on this machine",
  advice: 'Put the directory back, correct its path in .gc/site.toml, or run "gc rig remove NAME".',
  run: ofRoster(({ city }) => {
    const gone = city.rigs.filter(({ path }) => path && !existsSync(path))
    const problems = gone.map(({ name, path }) => `rig ${name} is at ${path}, which does not exist`)
    return verdictOn(
      problems,
      gone.every(({ suspended }) => suspended) ? "warning" : "error",
      "no directory is missing",
    )
  }),
}

const formulas: Check = {
  name: "formulas",
  description: "Every formula of the city and its rigs compiles",
  advice: 'Edit the lines that are named. "gc formula show NAME" compiles one.',
  run: ofRoster(({ city }) => {
    const [findings, sources, seen] = [new Findings(), new Set<string>(), new Set<string>()]
    for (const rig of [undefined, ...city.rigs]) {
      const { layers, formulaV2 } = formulaLayers({ city, rig })
      const stack = layers.filter((layer) => existsSync(layer))
      if (seen.has(stack.join())) continue
      seen.add(stack.join())
      for (const listing of listFormulas(stack)) {
        sources.add(listing.source)
        lintFormula(listing, { layers: stack, formulaV2 }, findings, false)
      }
    }
    return diagnosed(findings.all, `${sources.size} formula(s) compile`)
  }),
}

const orders: Check = {
  name: "orders",
  description: "Every order can be read, and could fire",
  advice: "Edit the lines that are named, or list the order in skip under [orders].",
  run: ofRoster(({ city }) => {
    const catalog = readCatalog(city)
    return diagnosed(catalog.problems, `${catalog.orders.size} order(s) can fire`)
  }),
}

const programs: Check = {
  name: "programs",
  description: "The runtime, git and every agent's program are installed",
  advice: "Install what is missing or put it on the PATH, or else change the provider or suspend the agent.",
  run: ofRoster((roster, { home, env: own }) => {
    const env = withSecretsFile(home, withoutCaller(own))
    const { kind } = chooseRuntime(roster.city, env)
    const unfit = unfitAgents(outlook(roster, env))
    const git = findProgram("git", env["PATH"], roster.city.path)
    return verdictOn(
      [...unfit, ...(git ? [] : ["git is not on the PATH, and packs and worktrees need it"])],
      unfit.length > 0 ? "error" : "warning",
      `every agent can start, on ${kind}`,
    )
  }),
}

const permissions: Check = {
  name: "secrets-file",
  description: "Only its owner can read $GC_HOME/secrets.env",
  advice: "Run chmod 600 on it.",
  run: ({ home }) =>
    Effect.sync(() => {
      const file = join(home, "secrets.env")
      const mode = statSync(file, { throwIfNoEntry: false })?.mode
      const problems = (mode ?? 0) & 0o077 ? [`other users have access to ${file}`] : []
      const verdict = verdictOn(problems, "warning", mode === undefined ? "there is none" : "it is private")
      return { ...verdict, fix: Effect.sync(() => chmodSync(file, mode! & 0o700)) }
    }),
}

/** Imports come first, since installing them may mend the rest. */
export const FILE_CHECKS: ReadonlyArray<Check> = [imports, config, rigs, formulas, orders, programs, permissions]
