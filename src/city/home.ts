import { homedir } from "node:os"
import { join, resolve } from "node:path"

/** The directory for what all of a user's cities share, such as the pack cache. */
export const gcHome = (env: NodeJS.ProcessEnv): string =>
  resolve(env["GC_HOME"]?.trim() || join(env["HOME"] || homedir(), ".gc"))
