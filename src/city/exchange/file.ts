// Writing an export to a file.
import { closeSync, fsyncSync, openSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type GcError, messageOf, Refusal } from "../../base/errors.ts"

/** The file is replaced only once `fill` has ended well. A device or a pipe is written to as it is. */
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
    const target = before?.isFile() ? realpathSync(path) : path
    const draft = before && !before.isFile() ? undefined : `${target}.${process.pid}.tmp`
    const keep = (descriptor: number): void => {
      if (draft === undefined) return
      fsyncSync(descriptor)
      renameSync(draft, target)
    }
    return yield* Effect.acquireUseRelease(
      io(() => openSync(draft ?? target, draft ? "wx" : "w", before?.mode)),
      (descriptor) =>
        Effect.zipLeft(
          fill((text) => io(() => writeFileSync(descriptor, text))),
          io(() => keep(descriptor)),
        ),
      (descriptor) =>
        Effect.sync(() => {
          closeSync(descriptor)
          if (draft) rmSync(draft, { force: true })
        }),
    )
  })
