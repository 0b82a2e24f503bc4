// Writing an export to a file.
import { closeSync, openSync, statSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type GcError, messageOf, Refusal } from "../../base/errors.ts"
import { Replacement } from "../edit/replacement.ts"

/** The file is replaced only once `fill` has ended well, and never by nothing. A device or a pipe is written to as it is. */
export const writingTo = <A, R>(
  path: string,
  fill: (write: (text: string) => Effect.Effect<void, GcError>) => Effect.Effect<A, GcError, R>,
): Effect.Effect<A, GcError, R> =>
  Effect.gen(function* () {
    const io = <B>(act: () => B): Effect.Effect<B, GcError> =>
      Effect.try({
        try: act,
        catch: (error) => new Refusal("invalid_argument", `cannot write ${path}: ${messageOf(error)}`),
      })
    const before = yield* io(() => statSync(path, { throwIfNoEntry: false }))
    if (before && !before.isFile()) {
      return yield* Effect.acquireUseRelease(
        io(() => openSync(path, "w")),
        (descriptor) => fill((text) => io(() => writeFileSync(descriptor, text))),
        (descriptor) => Effect.sync(() => closeSync(descriptor)),
      )
    }
    let written = 0
    const keep = (draft: Replacement): void => {
      if (written === 0 && before?.size) throw new Error("there is nothing to export, and the file is not empty")
      draft.seal()
      draft.replace()
    }
    return yield* Effect.acquireUseRelease(
      io(() => new Replacement(path)),
      (draft) =>
        Effect.zipLeft(
          fill((text) =>
            io(() => {
              written += text.length
              draft.write(text)
            }),
          ),
          io(() => keep(draft)),
        ),
      (draft) => Effect.sync(() => draft.close()),
    )
  })
