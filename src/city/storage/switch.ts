// Pointing a city's config at another store.
import { applyChanges, checkChanges, editToml, type FileChange } from "../edit/index.ts"

const changeOf = (file: string, url: string): FileChange => editToml(file, (edit) => edit.set(["storage", "url"], url))

/** Refuses what `switchStore` would, so that it is known before the copy and not after. */
export const rehearseSwitch = (file: string, url: string): void => checkChanges([changeOf(file, url)])

export const switchStore = (file: string, url: string): void => applyChanges([changeOf(file, url)])
