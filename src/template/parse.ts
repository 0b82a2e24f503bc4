// Gives a template its structure: blocks, and the templates that it defines.
import { isGcError, messageOf } from "../base/errors.ts"
import { BUILTINS } from "./builtins.ts"
import { literalOf } from "./literals.ts"
import { type Names, parsePipeline, type Pipeline } from "./pipeline.ts"
import { invalidAt, type Origin, type Piece, piecesOf, type Token } from "./tokens.ts"

export type Node = Origin &
  (
    | { readonly kind: "text"; readonly text: string }
    | { readonly kind: "action"; readonly pipeline: Pipeline }
    | {
        readonly kind: "if" | "with" | "range"
        readonly pipeline: Pipeline
        readonly body: Body
        readonly otherwise: Body
      }
    | { readonly kind: "template"; readonly name: string; readonly pipeline: Pipeline | undefined }
    | { readonly kind: "break" | "continue" }
  )

export type Body = ReadonlyArray<Node>

export interface Template {
  readonly body: Body
  /** What it defines, by name. */
  readonly defined: ReadonlyMap<string, Body>
}

type Action = Origin & { readonly tokens: ReadonlyArray<Token> }

const DEEPEST = 200

export const isBlank = (body: Body): boolean => body.every((node) => node.kind === "text" && node.text.trim() === "")

const keywordOf = ({ tokens: [first] }: Action): string | undefined => (first?.kind === "word" ? first.text : undefined)

const nameIn = (token: Token | undefined): string => {
  if (token?.kind !== "string") throw new Error("a template's name must be in quotes")
  return literalOf(token) as string
}

class Parser {
  readonly defined = new Map<string, Body>()
  private readonly pieces: Array<Piece>
  private names: Names
  private depth = 0
  private loops = 0

  constructor(pieces: ReadonlyArray<Piece>, functions: ReadonlyArray<string>) {
    this.pieces = pieces.toReversed()
    this.names = { functions, variables: ["$"] }
  }

  /** The nodes up to an `else` or `end`, which is given too, or to the end of the text. */
  list(): readonly [Body, Action | undefined] {
    const nodes: Array<Node> = []
    for (let piece; (piece = this.pieces.pop());) {
      if ("text" in piece) nodes.push({ ...piece, kind: "text" })
      else if (["else", "end"].includes(keywordOf(piece) ?? "")) return [nodes, piece]
      else nodes.push(...this.located(piece))
    }
    return [nodes, undefined]
  }

  private located(action: Action): Array<Node> {
    try {
      if (this.depth++ > DEEPEST) throw new Error(`blocks are nested more than ${DEEPEST} deep`)
      return this.action(action)
    } catch (error) {
      throw isGcError(error) ? error : invalidAt(action, messageOf(error))
    } finally {
      this.depth--
    }
  }

  private action(action: Action): Array<Node> {
    const { file, line, tokens } = action
    const [kind, rest] = [keywordOf(action), tokens.slice(1)]
    if (kind === "if" || kind === "with" || kind === "range") return [this.block(action, kind)]
    if (kind === "break" || kind === "continue") {
      if (this.loops === 0 || rest.length > 0) throw new Error(`{{${kind}}} stands alone, inside a range`)
      return [{ file, line, kind }]
    }
    if (kind !== "define" && kind !== "block" && kind !== "template")
      return [{ file, line, kind: "action", pipeline: parsePipeline(tokens, this.names) }]
    const name = nameIn(rest[0])
    if (kind === "define" && (this.depth > 1 || rest.length > 1))
      throw new Error("define takes only a name, and stands outside every block")
    const pipeline = rest.length > 1 || kind === "block" ? parsePipeline(rest.slice(1), this.names) : undefined
    if (kind !== "template") this.define(name, kind)
    return kind === "define" ? [] : [{ file, line, kind: "template", name, pipeline }]
  }

  private define(name: string, opener: string): void {
    const [names, loops] = [this.names, this.loops]
    ;[this.names, this.loops] = [{ ...names, variables: ["$"] }, 0]
    const body = this.untilEnd(opener)
    ;[this.names, this.loops] = [names, loops]
    if (isBlank(this.defined.get(name) ?? [])) this.defined.set(name, body)
    else if (!isBlank(body)) throw new Error(`the template "${name}" is defined twice`)
  }

  private untilEnd(opener: string): Body {
    const [body, closer] = this.list()
    this.checkEnd(closer, opener)
    return body
  }

  private checkEnd(closer: Action | undefined, opener: string): void {
    if (!closer) throw new Error(`this ${opener} has no {{end}}`)
    if (keywordOf(closer) !== "end" || closer.tokens.length > 1) throw invalidAt(closer, "expected {{end}}")
  }

  private block({ file, line, tokens }: Action, kind: "if" | "with" | "range"): Node {
    const declared = this.names.variables.length
    const pipeline = parsePipeline(tokens.slice(1), this.names, kind === "range" ? 2 : 1)
    this.loops += Number(kind === "range")
    const [body, closer] = this.list()
    this.loops -= Number(kind === "range")
    let otherwise: Body = []
    if (!closer || keywordOf(closer) === "end") this.checkEnd(closer, kind)
    else if (closer.tokens.length === 1) otherwise = this.untilEnd(kind)
    else if (kind !== "range" && closer.tokens[1]!.text === kind)
      otherwise = this.located({ ...closer, tokens: closer.tokens.slice(1) })
    else throw invalidAt(closer, `unexpected ${closer.tokens[1]!.text} after else`)
    this.names.variables.length = declared
    return { file, line, kind, pipeline, body, otherwise }
  }
}

/** `functions` names those beyond Go's own. `line` is that of the text's start. Throws `InvalidInput`. */
export const parseTemplate = (text: string, file: string, functions: ReadonlyArray<string>, line = 1): Template => {
  const parser = new Parser(piecesOf(text, { file, line }), ["and", "or", ...Object.keys(BUILTINS), ...functions])
  const [body, stray] = parser.list()
  if (stray) throw invalidAt(stray, `this {{${keywordOf(stray)}}} closes nothing`)
  return { body, defined: parser.defined }
}
