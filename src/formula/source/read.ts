// Turns one parsed file into its entry in a bundle.
import { type Document, isJsonFile } from "../../base/document.ts"
import { type BundledFormula, lineFinders } from "../bundle.ts"
import { type Place, type Report, under } from "../report.ts"
import { assetPath, findScripts, readDescription } from "./assets.ts"
import { decodeFormula } from "./decode.ts"
import type { StepDocument } from "./syntax.ts"

export interface Source extends Document {
  /** Absent for a formula that a program built. */
  readonly file?: string | undefined
}

type Documents = ReadonlyArray<StepDocument>

const mapDocuments = (
  steps: Documents,
  list: Place,
  change: (step: StepDocument, at: Place) => StepDocument,
): Documents =>
  steps.map((step, index) => {
    const at = under(list, index)
    const { children, loop } = step
    return {
      ...change(step, at),
      ...(children && { children: mapDocuments(children, under(at, "children"), change) }),
      ...(loop && { loop: { ...loop, body: mapDocuments(loop.body, under(at, "loop", "body"), change) } }),
    }
  })

const respell = (written: StepDocument, at: Place, report: Report): StepDocument => {
  if (!written.ralph && !written.labels) return written
  const { ralph, labels, ...step } = written
  const isToml = at.file !== undefined && !isJsonFile(at.file)
  if (ralph && step.check)
    report.error(under(at, "ralph"), `step "${step.id}": ralph is another name for check. Keep one.`)
  if (labels && isToml)
    report.warn(under(at, "labels"), `step "${step.id}": labels has no effect. Did you mean "tags"?`)
  return { ...step, check: step.check ?? ralph, tags: step.tags ?? (isToml ? undefined : labels) }
}

export const readFormula = (
  name: string,
  source: Source,
  layers: ReadonlyArray<string>,
  report: Report,
): BundledFormula => {
  const { file, lineOf } = source
  const top: Place = { file, lineOf, path: [] }
  const written = decodeFormula(source.value, top, report)
  const variables = Object.keys(written.vars ?? {})
  const scripts = new Map<string, string>()

  const resolveFiles = (original: StepDocument, at: Place): StepDocument => {
    const step = respell(original, at, report)
    if (file === undefined) return step
    const script = step.check?.check.path ?? ""
    const found = report.attempt(() => findScripts(script, file, layers))
    for (const [path, winner] of found ?? []) scripts.set(path, winner)
    if (found?.length === 0 && assetPath(script) && !script.includes("{"))
      report.error(under(at, "check", "check", "path"), `step "${step.id}": no layer has the script "${script}"`)
    const { description_file: path, ...rest } = step
    const description = path ? report.attempt(() => readDescription(path, file, layers, variables)) : undefined
    // The key is left on a step whose file is missing. Whether that is an error depends on what the formula inherits.
    return description === undefined ? step : { ...rest, description }
  }

  const document = {
    ...written,
    ...(written.steps && { steps: mapDocuments(written.steps, under(top, "steps"), resolveFiles) }),
    ...(written.template && { template: mapDocuments(written.template, under(top, "template"), resolveFiles) }),
  }
  const entry = { name, source: file, document, ...(scripts.size > 0 && { scripts: Object.fromEntries(scripts) }) }
  lineFinders.set(entry, lineOf)
  return entry
}
