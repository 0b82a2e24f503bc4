// What the supervisor keeps under `$GC_HOME`.
import { chmodSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { Refusal, messageOf } from "../../base/errors.ts"

export const registryFile = (home: string): string => join(home, "cities.toml")
export const logFile = (home: string): string => join(home, "supervisor.log")
const privateDirectory = (home: string): string => join(home, "supervisor")
/** Not `supervisor.sock`, where upstream's supervisor speaks another protocol. */
export const socketFile = (home: string): string => join(privateDirectory(home), "control.sock")

/** Whoever can reach the socket can run commands as this user, so nobody else may enter its directory. */
export const makePrivateDirectory = (home: string): string => {
  const directory = privateDirectory(home)
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 })
    chmodSync(directory, 0o700)
    return directory
  } catch (error) {
    throw new Refusal("conflict", `cannot use ${directory}: ${messageOf(error)}. Set GC_HOME to a directory of yours.`)
  }
}
