// Pointing a city's config at another store.
import * as fs from "node:fs"
import { dirname } from "node:path"
import { messageOf, Refusal } from "../../base/errors.ts"
import { withStorageUrl } from "./toml-edit.ts"

const editing = (file: string, url: string, use: (real: string, edited: string) => void): void => {
  try {
    // A link stays a link.
    const real = fs.realpathSync(file)
    for (const path of [real, dirname(real)]) fs.accessSync(path, fs.constants.W_OK)
    use(real, withStorageUrl(fs.readFileSync(real, "utf8"), url))
  } catch (error) {
    // A parser's further lines quote the file, which may hold a password.
    throw new Refusal("conflict", `cannot set [storage] url in ${file}: ${messageOf(error).split("\n")[0]}`)
  }
}

/** Refuses what `switchStore` would, so that it is known before the copy and not after. */
export const rehearseSwitch = (file: string, url: string): void => editing(file, url, () => {})

/** After a crash the file is the old one or the new one, whole. */
export const switchStore = (file: string, url: string): void =>
  editing(file, url, (real, edited) => {
    const { mode, uid, gid } = fs.statSync(real)
    const draft = `${real}.${process.pid}.tmp`
    try {
      fs.writeFileSync(draft, edited, { mode: 0o600, flush: true })
      if (process.getuid?.() === 0) fs.chownSync(draft, uid, gid)
      fs.chmodSync(draft, mode)
      fs.renameSync(draft, real)
    } finally {
      fs.rmSync(draft, { force: true })
    }
    const directory = fs.openSync(dirname(real), "r")
    try {
      fs.fsyncSync(directory)
    } finally {
      fs.closeSync(directory)
    }
  })
