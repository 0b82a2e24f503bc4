// Reading prompts and the fragments that they draw on.
import { existsSync, readdirSync } from "node:fs"
import { dirname, join } from "node:path"
import { confined } from "../../base/fetched.ts"
import { readText } from "../../base/document.ts"
import { InvalidInput } from "../../base/errors.ts"
import { type Body, isBlank, parseTemplate, type Template } from "../../template/index.ts"
import { PROMPT_FUNCTIONS } from "./functions.ts"

/** Lowest priority first. Any other file is plain text. */
const SUFFIXES = [".md.tmpl", ".template.md"]
const FRONT_MATTER = /^---[ \t]*\n(?:[^]*?\n)?---[ \t]*(?:\n|$)/

export const isTemplateFile = (file: string): boolean => SUFFIXES.some((suffix) => file.endsWith(suffix))

/** Without its front matter, and with the number of its first line. */
export const readPrompt = (file: string): { readonly text: string; readonly line: number } => {
  const whole = readText(confined(file)).replaceAll(/\r\n?/g, "\n")
  const front = FRONT_MATTER.exec(whole)?.[0] ?? ""
  return { text: whole.slice(front.length), line: front.split("\n").length }
}

export const readTemplate = (file: string): Template => {
  const { text, line } = readPrompt(file)
  return parseTemplate(text, file, PROMPT_FUNCTIONS, line)
}

const templatesIn = (directory: string): Array<string> => {
  const names = existsSync(directory)
    ? readdirSync(directory)
        .filter((name) => !name.startsWith("."))
        .sort()
    : []
  return SUFFIXES.flatMap((suffix) => names.filter((name) => name.endsWith(suffix))).map((name) =>
    join(directory, name),
  )
}

export const addDefinitions = (known: Map<string, Body>, { defined }: Template): void => {
  for (const [name, body] of defined) if (!known.has(name) || !isBlank(body)) known.set(name, body)
}

/** Those of `packs`, lowest priority first, and then those beside the prompt. A broken file is left out. */
export const readFragments = (
  packs: ReadonlyArray<string>,
  prompt: string,
  warn: (message: string) => void,
): Map<string, Body> => {
  const directories = [
    ...packs.flatMap((pack) => [join(pack, "prompts", "shared"), join(pack, "template-fragments")]),
    ...["shared", "template-fragments"].map((name) => join(dirname(prompt), name)),
  ]
  const known = new Map<string, Body>()
  for (const file of directories.filter((path, at) => directories.lastIndexOf(path) === at).flatMap(templatesIn)) {
    try {
      addDefinitions(known, readTemplate(file))
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error
      warn(error.message)
    }
  }
  return known
}
