import type * as Effect from "effect/Effect"
import { attemptPromise } from "../base/attempt.ts"
import { readText } from "../base/document.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { LIMITS } from "../base/limits.ts"

/** The text of a file, or of standard input for `-`. */
export const readInput = (file: string): Effect.Effect<string, GcError> =>
  attemptPromise(async () => {
    if (file !== "-") return readText(file)
    let text = ""
    for await (const chunk of process.stdin.setEncoding("utf8")) {
      text += String(chunk)
      if (text.length > LIMITS.fileBytes) {
        throw new Refusal("limit_exceeded", `standard input is over the limit of ${LIMITS.fileBytes / 2 ** 20} MiB`)
      }
    }
    return text
  })
