// The checkouts that all of a user's cities share. Each is of one commit, and appears whole or not at all.
import { createHash } from "node:crypto"
import { join } from "node:path"
import { gcHome } from "../home.ts"

export const sha256 = (data: string | Uint8Array): string => createHash("sha256").update(data).digest("hex")

/** `repos` is laid out as upstream's, and `staging` holds unfinished work. */
export const cacheDirectory = (part: "repos" | "staging"): string => join(gcHome(process.env), "cache", part)

export const checkoutPath = (url: string, commit: string): string => join(cacheDirectory("repos"), sha256(url + commit))
