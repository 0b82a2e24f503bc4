// Go's text/template language, which prompts and some config values are written in.
import { parseTemplate } from "./parse.ts"
import { Renderer } from "./render.ts"
import type { Origin } from "./tokens.ts"

export { asText, taking, type TemplateFunction } from "./builtins.ts"
export { type Body, isBlank, parseTemplate, type Template } from "./parse.ts"
export { Renderer } from "./render.ts"

/** Renders a text that stands alone, such as a `work_dir`. `origin` is asked for only if something is wrong. */
export const fillTemplate = (text: string, data: Readonly<Record<string, string>>, origin: () => Origin): string => {
  const fill = ({ file, line }: Origin): string => {
    const { body, defined } = parseTemplate(text, file, [], line)
    return new Renderer(defined, {}).render(body, new Map(Object.entries(data)))
  }
  try {
    return fill({ file: "", line: 1 })
  } catch {
    return fill(origin())
  }
}
