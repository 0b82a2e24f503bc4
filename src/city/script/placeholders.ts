// What a scripted agent knows of its work, as placeholders for its actions and as variables for its shell commands.
import { Refusal } from "../../base/errors.ts"

export interface Work {
  readonly id: string
  readonly title: string
  readonly metadata: Readonly<Record<string, string>>
}

export interface Situation {
  readonly rig: string
  readonly alias: string
  /** Absent in setup, and when the hook is empty. */
  readonly bead?: Work | undefined
}

const PLACEHOLDER = /\{(rig|alias|bead\.[^}]*)\}/g

export const placeholdersIn = (text: string): Array<string> => [...text.matchAll(PLACEHOLDER)].map(([, name]) => name!)

export const isKnown = (name: string): boolean => /^(rig|alias|bead\.(id|title|metadata\..+))$/s.test(name)

export const situationIn = (env: NodeJS.ProcessEnv): Situation => {
  const given = (...names: ReadonlyArray<string>): Array<string> => names.flatMap((name) => env[name]?.trim() || [])
  const rigs = given("GC_ALIAS", "GC_TEMPLATE", "GC_AGENT").flatMap((address) => /^([^/]+)\//.exec(address)?.[1] ?? [])
  return {
    rig: given("GC_RIG")[0] ?? rigs[0] ?? "",
    alias: given("GC_ALIAS", "BEADS_ACTOR", "GC_AGENT", "GC_SESSION_NAME")[0] ?? "",
  }
}

const valueOf = (name: string, { rig, alias, bead }: Situation): string | undefined => {
  if (name === "rig" || name === "alias") return { rig, alias }[name] || undefined
  if (name === "bead.id" || name === "bead.title") return name === "bead.id" ? bead?.id : bead?.title
  const key = name.slice("bead.metadata.".length)
  return bead && Object.hasOwn(bead.metadata, key) ? bead.metadata[key] : undefined
}

const HINTS: Readonly<Record<string, string>> = { rig: "Set GC_RIG.", alias: "Set GC_ALIAS or GC_AGENT." }

/** In one pass, so that a value which looks like a placeholder stays as it is. */
export const fill = (text: string, situation: Situation): string =>
  text.replaceAll(PLACEHOLDER, (written, name: string) => {
    const value = valueOf(name, situation)
    if (value !== undefined) return value
    throw new Refusal("not_found", `${written} has no value. ${HINTS[name] ?? `${situation.bead?.id} lacks that key.`}`)
  })

const variableFor = (key: string): string =>
  ["GC_SCRIPT_BEAD_METADATA", ...(key.toUpperCase().match(/[\p{L}\p{N}]+/gu) ?? [])].join("_")

export const shellVariables = ({ rig, alias, bead }: Situation): Record<string, string> => {
  const keys = new Map<string, string>()
  for (const key of Object.keys(bead?.metadata ?? {})) {
    const [name, other] = [variableFor(key), keys.get(variableFor(key))]
    if (other !== undefined)
      throw new Refusal("conflict", `the metadata keys "${other}" and "${key}" would both be ${name}`)
    keys.set(name, key)
  }
  // Scripts put the id in paths and branch names.
  if (bead && !/^[\p{L}\p{N}]([\p{L}\p{N}_-]|\.(?!\.))*$/u.test(bead.id))
    throw new Refusal("invalid_argument", `the id ${JSON.stringify(bead.id)} is not safe in a path or a branch's name`)
  return {
    ...Object.fromEntries([...keys].map(([name, key]) => [name, bead!.metadata[key]!])),
    GC_SCRIPT_BEAD_ID: bead?.id ?? "",
    GC_SCRIPT_BEAD_TITLE: bead?.title ?? "",
    GC_SCRIPT_RIG: rig,
    GC_SCRIPT_ALIAS: alias,
  }
}
