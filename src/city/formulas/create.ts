// Making a formula's file. Nothing is written unless the text, in the place where it is going, compiles.
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { parse, stringify } from "smol-toml"
import { attemptPromise } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { readDocument } from "../../base/document.ts"
import { type GcError, InvalidInput, messageOf, Refusal } from "../../base/errors.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { type Bundle, compileRecipe, listFormulas, loadSource } from "../../formula/index.ts"
import type { Source } from "../../formula/source/read.ts"
import type { Caller } from "../caller.ts"
import type { Place } from "../config/city.ts"
import { formulaLayers } from "../config/formula-layers.ts"
import { graphOf } from "../graph.ts"
import { moleculeNamed } from "../molecules/view.ts"
import { readYamlDocument } from "../script/yaml.ts"

export const V2: object = { requires: { formula_compiler: ">=2.0.0" } }

export const madeSource = (value: unknown): Source => ({ value, hash: "", lineOf: () => undefined })

export const sourceInFile = (file: string): Effect.Effect<Source, GcError> =>
  attemptPromise(async () => {
    if (/\.(json|toml)$/i.test(file)) return { ...readDocument(file), file }
    const { toJs, lineOf } = await readYamlDocument(file, "core")
    return { value: toJs(false), hash: "", lineOf, file }
  })

/** A run has its formula stored with it. Any other molecule has only its beads and their edges. */
export const sourceOfMolecule = (caller: Caller, id: string): Effect.Effect<Source, GcError, Store> =>
  Effect.gen(function* () {
    const { root, steps: beads } = yield* moleculeNamed(caller, id)
    if (root.runId !== null)
      return yield* withStore(async (store) => {
        const [run] = await store.runs([root.id])
        return madeSource((JSON.parse((await store.recipe(run!.recipe))!) as Bundle).formulas[0]!.document)
      })
    const gate = beads.find(({ type }) => type === "gate")
    if (gate)
      return yield* new Refusal(
        "invalid_argument",
        `${gate.id} is a gate. In a formula a gate is a key of a step, so write this one by hand.`,
      )
    const nodes = yield* graphOf(beads.map((bead) => bead.id))
    const ids = new Map(nodes.map(({ bead }, at) => [bead.id, `step-${at + 1}`]))
    const steps = nodes.map(({ bead: { id: own, title, description, labels }, blockedBy }) => ({
      id: ids.get(own),
      title,
      description: description || undefined,
      tags: labels.length > 0 ? labels : undefined,
      needs: blockedBy.length > 0 ? blockedBy.map((need) => ids.get(need)) : undefined,
    }))
    return madeSource({ description: root.title, ...V2, steps })
  })

/** The file that has this name in the rig's own formulas, if it has those, or else in the city's. */
export const formulaFile = (place: Place | undefined, name: string): string => {
  if (!/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,99}$/u.test(name) || /\.(toml|json|formula)$/i.test(name))
    throw new Refusal(
      "invalid_argument",
      `a formula's name is up to 100 letters, digits, "-", "_" and ".", with no file ending.`,
    )
  const local = place?.rig?.config.text("formulas_dir")
  const directory = local ? place!.rig!.config.resolvePath(local) : join(place?.city.path ?? process.cwd(), "formulas")
  const older = join(directory, `${name}.formula.toml`)
  const plain = join(directory, `${name}.toml`)
  return existsSync(older) && !existsSync(plain) ? older : plain
}

export interface Drafted {
  readonly text: string
  readonly steps: number
  readonly warnings: ReadonlyArray<string>
}

export const draftFormula = (
  place: Place | undefined,
  name: string,
  source: Source,
  description: string | undefined,
): Drafted => {
  const file = formulaFile(place, name)
  const { layers, formulaV2 } = place ? formulaLayers(place) : { layers: [join(file, "..")], formulaV2: true }
  const compile = (from: Source) => {
    const { bundle, warnings } = loadSource(name, from, { layers, formulaV2 })
    compileRecipe(bundle, { sound: true })
    return { document: bundle.formulas[0]!.document!, warnings }
  }
  const invalid = (message: string): InvalidInput =>
    new InvalidInput([{ severity: "error", message, file: source.file }])
  if (typeof source.value !== "object" || source.value === null || Array.isArray(source.value))
    throw invalid("a formula is a mapping, with a list of steps")
  const { name: _name, formula: _formula, ...given } = source.value as Record<string, unknown>
  const { document, warnings } = compile({
    ...source,
    value: { formula: name, ...given, ...(description && { description }) },
  })
  const steps = (document.steps ?? document.template ?? []).length
  if (steps === 0 && !document.extends && !document.advice && !document.phase) throw invalid("the formula has no steps")
  let text: string
  try {
    text = `${stringify(JSON.parse(JSON.stringify(document))).trim()}\n`
  } catch (error) {
    throw invalid(`it cannot be written as TOML: ${messageOf(error)}`)
  }
  compile({ ...madeSource(parse(text)), file })
  const hidden = listFormulas(layers).find((other) => other.name === name && other.source !== file)
  const notes = hidden ? [`warning: ${hidden.source} has the same name. Only one of the two is used.`] : []
  return { text, steps, warnings: [...warnings.map(formatDiagnostic), ...notes] }
}
