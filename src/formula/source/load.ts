// Gathers a formula and all that it can reach into a bundle. No other part of the compiler reads files.
import { createHash } from "node:crypto"
import { dirname, resolve } from "node:path"
import { confined } from "../../base/fetched.ts"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { readDocument } from "../../base/document.ts"
import { InvalidInput, Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { Bundle, BundledFormula } from "../bundle.ts"
import { checkContract, checkRequirements } from "../contract.ts"
import { formulaAsWritten, mainFormula } from "../formula.ts"
import { globMatcher } from "../glob.ts"
import { asGlob } from "../placeholders.ts"
import { follow, isBuiltIn, type Reference, referencesOf } from "../references.ts"
import { Report } from "../report.ts"
import { checkAsMerged, checkAsWritten } from "./formula-rules.ts"
import { indexLayers, isFile, nameOfFile } from "./layers.ts"
import { readFormula, type Source } from "./read.ts"

export interface LoadOptions {
  /** Directories of formulas, lowest priority first. */
  readonly layers: ReadonlyArray<string>
  /** The city's `[daemon] formula_v2`. The default is true. */
  readonly formulaV2?: boolean | undefined
  /** Makes warnings errors. */
  readonly strict?: boolean | undefined
}

export interface LoadedBundle {
  readonly bundle: Bundle
  readonly warnings: ReadonlyArray<Diagnostic>
}

/** The formulas that can be named, each read when it is first needed. */
type Shelf = ReadonlyMap<string, () => Source>

interface Member {
  readonly entry: BundledFormula
  readonly report: Report
}

const referencesIn = ({ entry }: Member): ReadonlyArray<Reference> =>
  entry.document ? referencesOf(formulaAsWritten(entry)) : []

const readMember = (name: string, read: () => Source, layers: ReadonlyArray<string>): Member => {
  const report = new Report()
  const entry = report.attempt(() => readFormula(name, read(), layers, report)) ?? { name, problems: report.errors }
  if (entry.document) checkAsWritten(formulaAsWritten(entry), entry.source === undefined, report)
  return { entry, report }
}

const missingMember = ({ name, at }: Reference, shelf: Shelf): Member => {
  const report = new Report()
  report.error(at, `formula "${name}" does not exist.${didYouMean(name, shelf.keys())}`)
  return { entry: { name, problems: report.errors }, report }
}

const gather = (first: Member, shelf: Shelf, layers: ReadonlyArray<string>): ReadonlyMap<string, Member> => {
  const members = new Map([[first.entry.name, first]])
  for (const member of members.values())
    for (const reference of referencesIn(member)) {
      // Which formula a name with placeholders means is not known yet, so every one that fits is taken along.
      const open = reference.name.includes("{")
      for (const name of open ? [...shelf.keys()].filter(globMatcher(asGlob(reference.name))) : [reference.name]) {
        if (name === "" || members.has(name)) continue
        const read = shelf.get(name)
        members.set(name, read ? readMember(name, read, layers) : missingMember(reference, shelf))
      }
    }
  return members
}

/** The members that `first` is built from or, with `keep`, those that it leads to by such references. */
const reachable = (members: ReadonlyMap<string, Member>, first: Member, keep = isBuiltIn): ReadonlySet<Member> => {
  const found = new Set([first])
  for (const member of found)
    for (const reference of referencesIn(member))
      if (keep(reference) && members.has(reference.name)) found.add(members.get(reference.name)!)
  return found
}

const checkMembers = (bundle: Bundle, members: ReadonlyMap<string, Member>, formulaV2: boolean): void => {
  for (const { entry, report } of members.values()) {
    const formula = entry.document && report.attempt(() => mainFormula(bundle, entry.name))
    if (!formula) continue
    checkAsMerged(formula, report)
    checkRequirements(formula, formulaV2, report)
    for (const reference of referencesOf(formula).filter(isBuiltIn)) report.attempt(() => follow(bundle, reference))
    if (entry === bundle.formulas[0]) report.attempt(() => checkContract(bundle, formula, report))
  }
}

const assemble = (name: string, source: Source, shelf: Shelf, options: LoadOptions): LoadedBundle => {
  const first = readMember(name, () => source, options.layers)
  const members = gather(first, shelf, options.layers)
  const formulas = [...members.values()].map(({ entry }) => entry)
  const draft = { name: first.entry.document?.formula ?? name, source: source.file, hash: source.hash, formulas }
  checkMembers(draft, members, options.formulaV2 ?? true)

  // A broken bond or drain formula does not stop this one from being shown, so here it is only a warning.
  const report = new Report()
  const essential = reachable(members, first)
  const lesser = options.strict ? "error" : "warning"
  for (const member of reachable(members, first, () => true)) {
    for (const error of member.report.errors) report.add(essential.has(member) ? error : { ...error, severity: lesser })
    for (const warning of member.report.warnings) report.add({ ...warning, severity: lesser })
  }
  if (report.errors.length > 0) throw new InvalidInput([...report.errors, ...report.warnings])

  const usable = ({ entry, report: { errors } }: Member): BundledFormula =>
    errors.length > 0 ? { name: entry.name, problems: errors } : entry
  return { bundle: { ...draft, formulas: [...members.values()].map(usable) }, warnings: report.warnings }
}

const read = (path: string): Source => ({ ...readDocument(confined(path)), file: path })

const shelfOf = (files: ReadonlyMap<string, string>): Shelf =>
  new Map([...files].map(([name, path]) => [name, () => read(path)]))

/** Reads a formula by its name in the layers, or from a file, whose directory is then the top layer. */
export const loadBundle = (
  wanted: { readonly name: string } | { readonly path: string },
  options: LoadOptions,
): LoadedBundle => {
  const layers = "path" in wanted ? [...options.layers, dirname(resolve(wanted.path))] : options.layers
  const files = indexLayers(layers)
  const file = "path" in wanted ? resolve(wanted.path) : files.get(wanted.name)
  if ("name" in wanted && file === undefined)
    throw new Refusal("not_found", `formula "${wanted.name}" does not exist.${didYouMean(wanted.name, files.keys())}`)
  if (file === undefined || !isFile(file)) throw new Refusal("not_found", `there is no formula file at ${file}`)
  return assemble(nameOfFile(file), read(file), shelfOf(files), { ...options, layers })
}

/** The same, for a formula that has been read some other way. */
export const loadSource = (name: string, source: Source, options: LoadOptions): LoadedBundle =>
  assemble(name, source, shelfOf(indexLayers(options.layers)), options)

const nameOf = (document: unknown): string => {
  const name = (document as { formula?: unknown } | null | undefined)?.formula
  return typeof name === "string" ? name : ""
}

/** Bundles a formula that a program built in the shape of the TOML format. `others` are the formulas that it names. */
export const bundleOf = (document: unknown, others: ReadonlyArray<unknown> = []): Bundle => {
  const sourceOf = (value: unknown): Source => ({ value, hash: "", lineOf: () => undefined })
  const shelf = new Map(others.map((other) => [nameOf(other), () => sourceOf(other)]))
  const { bundle } = assemble(nameOf(document), sourceOf(document), shelf, { layers: [] })
  return { ...bundle, hash: createHash("sha256").update(JSON.stringify(bundle.formulas[0]!.document)).digest("hex") }
}
