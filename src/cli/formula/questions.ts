// The questions of `gc formula create`. They go to standard error, so that its output stays its own.
import { writeSync } from "node:fs"
import { createInterface } from "node:readline"
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { V2 } from "../../city/formulas/create.ts"

type Ask = (question: string) => Promise<string | undefined>

/** Steps are numbered from 1. By default each needs the one before it. */
const askNeeds = async (ask: Ask, count: number): Promise<Array<string>> => {
  for (;;) {
    const answer = (await ask(`  After which steps? Numbers, or "none" [${count}]`)) || String(count)
    if (answer === "none") return []
    const numbers = answer.split(/[\s,]+/).map(Number)
    if (numbers.every((number) => Number.isInteger(number) && number >= 1 && number <= count))
      return [...new Set(numbers)].map((number) => `step-${number}`)
    writeSync(2, `  Type numbers from 1 to ${count}.\n`)
  }
}

const askAll = async (ask: Ask, given: string | undefined): Promise<object> => {
  const description = given ?? (await ask("What does it do?"))
  const steps: Array<object> = []
  for (let title; (title = await ask(`Step ${steps.length + 1}'s title (nothing, to finish)`));) {
    const command = await ask("  A command that does it (nothing, for an agent)")
    const needs = steps.length > 0 ? await askNeeds(ask, steps.length) : []
    steps.push({
      id: `step-${steps.length + 1}`,
      title,
      ...(needs.length > 0 && { needs }),
      ...(command && { exec: { command } }),
    })
  }
  if (steps.length > 0) return { description: description || undefined, ...V2, steps }
  throw new Refusal("invalid_argument", "no step was given, so nothing was written. Or use --from FILE.")
}

export const askFormula = (description: string | undefined): Effect.Effect<object, GcError> =>
  Effect.acquireUseRelease(
    Effect.sync(() => createInterface({ input: process.stdin, terminal: false })),
    (input) => {
      const lines = input[Symbol.asyncIterator]()
      const ask: Ask = async (question) => {
        writeSync(2, `${question} `)
        const line = await lines.next()
        return line.done ? undefined : line.value.trim()
      }
      return attemptPromise(() => askAll(ask, description))
    },
    (input) => Effect.sync(() => input.close()),
  )
