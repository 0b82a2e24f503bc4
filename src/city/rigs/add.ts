import { existsSync, mkdirSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal, messageOf } from "../../base/errors.ts"
import { readCity } from "../config/city.ts"
import { Section } from "../config/section.ts"
import { type FileChange, applyChanges, checkChanges, textOf } from "../edit/index.ts"
import { type Edited, filesOf } from "../edit/plan.ts"
import { inTurn } from "../edit/turn.ts"
import { addImport } from "../packs/add.ts"
import { type Installation, installImports } from "../packs/install.ts"
import { LOCK_FILE } from "../packs/lock.ts"
import { isWithin } from "../packs/confine.ts"
import { NAMED_PACKS, isRemote } from "../packs/source.ts"
import { type NewRig, type RigPlan, planRig } from "./plan.ts"
import { withoutItems } from "./remove.ts"

export interface AddedRig extends Edited {
  readonly rig: RigPlan["rig"]
  readonly isNew: boolean
}

/** If the file has been changed since, only the rig is taken out of it. */
const withdraw = (declaration: FileChange, name: string): void => {
  const { file, before = "", after } = declaration
  applyChanges([
    textOf(file) === after
      ? { file, before: after, after: before }
      : withoutItems(Section.read(file), [["rigs"], (table) => table.text("name") === name]),
  ])
}

const bind = ({ rig, binding }: RigPlan): void => {
  try {
    mkdirSync(rig.path, { recursive: true })
  } catch (error) {
    throw new Refusal("invalid_argument", `cannot make ${rig.path}: ${messageOf(error)}`)
  }
  applyChanges(binding)
}

/** The path is bound last, so a command that is killed leaves a rig that adding again completes. */
const carryOut = (
  cityPath: string,
  plan: RigPlan,
  includes: ReadonlyArray<string>,
  cwd: string,
): Installation<void> => {
  const { rig, declaration, defaults } = plan
  if (!declaration) return attempt(() => bind(plan))
  const finish = Effect.gen(function* () {
    for (const source of includes) yield* addImport(cityPath, { source, rig: rig.name, cwd })
    if (defaults.length > 0) yield* installImports(yield* attempt(() => readCity(cityPath)))
    yield* attempt(() => bind(plan))
  })
  return Effect.zipRight(
    attempt(() => applyChanges([declaration])),
    Effect.onError(finish, () => Effect.ignore(attempt(() => withdraw(declaration, rig.name)))),
  )
}

/** A dry run fetches nothing, so it can only tell which packs may need a pin. */
const mayBePinned = (cityPath: string, source: string, cwd: string): boolean => {
  if (isRemote(source) || NAMED_PACKS.has(source)) return true
  const path = resolve(cwd, source)
  return existsSync(path) && !isWithin(cityPath, path)
}

/** Writes nothing in the rig's directory. If a pack cannot be installed, the rig is not added. */
export const addRig = (
  cityPath: string,
  request: NewRig,
  { cwd, dryRun }: { readonly cwd: string; readonly dryRun: boolean },
): Installation<AddedRig> => {
  const work = Effect.gen(function* () {
    const plan = yield* attempt(() => planRig(readCity(cityPath), request))
    const { rig, declaration, binding, defaults } = plan
    const changes = declaration ? [declaration, ...binding] : binding
    const lock = join(cityPath, LOCK_FILE)
    const pins = textOf(lock)
    yield* attempt(() => checkChanges(changes))
    if (!dryRun) yield* carryOut(cityPath, plan, request.includes, cwd)
    const sources = declaration ? [...request.includes, ...defaults.map(({ source }) => source)] : []
    const isPinned = dryRun ? sources.some((source) => mayBePinned(cityPath, source, cwd)) : textOf(lock) !== pins
    return { rig, isNew: declaration !== undefined, files: [...filesOf(changes), ...(isPinned ? [lock] : [])] }
  })
  return dryRun ? work : inTurn(cityPath, "config", work)
}
