// The conformance suites are other projects' files, so they are kept beside this repository and not in it.
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"

export const sharedPath = (name: string): string => fileURLToPath(new URL(`../../../shared/${name}`, import.meta.url))

export const hasShared: boolean = existsSync(sharedPath("conformance"))

/** For `context.skip(!hasShared, NO_SHARED)`. */
export const NO_SHARED = "../shared/conformance is not there"
