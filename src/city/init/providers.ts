// The coding agents that a new city is given.
import { statSync } from "node:fs"
import { delimiter, join } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { Table } from "../config/section.ts"
import { PRESETS, type Preset } from "../providers/presets.ts"

const presetOf = (name: string): Preset => {
  if (Object.hasOwn(PRESETS, name)) return PRESETS[name]!
  const names = Object.keys(PRESETS)
  const hint = didYouMean(name, names) || ` There are ${names.join(", ")}.`
  throw new Refusal("invalid_argument", `"${name}" is not the name of a provider.${hint}`)
}

/** It says how much the agent may do unasked, so that no preset decides that unseen. */
export const providerTable = (name: string, unrestricted: boolean): Table => ({
  base: `builtin:${name}`,
  ...presetOf(name).permissions?.[unrestricted ? "unrestricted" : "restricted"],
})

const commandOf = (name: string): string => String(presetOf(name).table["command"])

const isProgram = (file: string): boolean => {
  try {
    const stats = statSync(file)
    return stats.isFile() && (stats.mode & 0o111) !== 0
  } catch {
    return false
  }
}

const isInstalled = (name: string): boolean =>
  (process.env["PATH"] ?? "").split(delimiter).some((directory) => isProgram(join(directory, commandOf(name))))

export const installedProviders = (): Array<string> => Object.keys(PRESETS).filter(isInstalled)

/** No program is run, so whether it is logged in is not known. */
export const readinessWarnings = (names: ReadonlyArray<string>): Array<string> =>
  names
    .filter((name) => !isInstalled(name))
    .map((name) => `provider ${name} is not ready: "${commandOf(name)}" is not on the PATH`)
