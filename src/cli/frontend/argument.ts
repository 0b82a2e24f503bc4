// The kinds of positional argument that commands declare.
import * as Args from "@effect/cli/Args"

export interface Argument<A> {
  /** As the usage line shows it: `<id>`, `[agent]`, `<id>...`. */
  readonly usage: string
  readonly args: Args.Args<A>
}

export const required = (name: string): Argument<string> => ({ usage: `<${name}>`, args: Args.text({ name }) })

export const optional = (name: string): Argument<string | undefined> => ({
  usage: `[${name}]`,
  args: Args.withDefault(Args.text({ name }), undefined),
})

export const zeroOrMore = (name: string): Argument<ReadonlyArray<string>> => ({
  usage: `[${name}...]`,
  args: Args.repeated(Args.text({ name })),
})

export const oneOrMore = (name: string): Argument<ReadonlyArray<string>> => ({
  usage: `<${name}>...`,
  args: Args.atLeast(Args.text({ name }), 1),
})
