// What adding a rig changes: its identity goes in city.toml, and its path in .gc/site.toml.
import { existsSync, realpathSync, statSync } from "node:fs"
import { basename, dirname, isAbsolute, join, relative } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { branchAt, defaultBranchAt } from "../branch.ts"
import { CITY_FILE, type City } from "../config/city.ts"
import { SITE_FILE } from "../config/machine.ts"
import type { Rig } from "../config/rigs.ts"
import { Section } from "../config/section.ts"
import { type FileChange, editToml } from "../edit/index.ts"
import { ignoringMachine } from "../edit/plan.ts"
import { type Import, declaredImports } from "../packs/imports.ts"
import { builtInOf, isRemote } from "../packs/source.ts"
import { makingKnown } from "./known.ts"
import { prefixFor } from "./prefix.ts"

export interface NewRig {
  /** Absolute. It is created if need be. */
  readonly path: string
  readonly name: string | undefined
  readonly prefix: string | undefined
  readonly defaultBranch: string | undefined
  /** Packs to import, in place of those that `[defaults.rig]` gives. */
  readonly includes: ReadonlyArray<string>
  readonly adopt: boolean
  readonly startSuspended: boolean
}

export interface RigPlan {
  readonly rig: Pick<Rig, "name" | "prefix" | "defaultBranch" | "suspended"> & { readonly path: string }
  /** Absent if the city has the rig already, which then only gets its path. */
  readonly declaration: FileChange | undefined
  readonly defaults: ReadonlyArray<Import>
  readonly binding: ReadonlyArray<FileChange>
}

const isSame = (a: string | undefined, b: string): boolean =>
  a !== undefined && existsSync(a) && existsSync(b) && realpathSync(a) === realpathSync(b)

const binding = (city: City, name: string, path: string): Array<FileChange> => {
  const site = Section.readOptional(join(city.path, SITE_FILE))
  const at = site.sections("rig").findIndex((entry) => entry.text("name") === name)
  return [
    makingKnown(city.path),
    ...ignoringMachine(city.path),
    editToml(site.file, (edit) =>
      at < 0 ? edit.append(["rig"], { name, path }) : edit.set(["rig", at, "path"], path),
    ),
  ]
}

/** A path is relative to the file that holds it, and this one is moving to city.toml. */
const sourceFrom = (city: City, { source, section }: Import): string => {
  const isFixed = isRemote(source) || builtInOf(source) || isAbsolute(source) || source.startsWith("~/")
  return isFixed || dirname(section.file) === city.path ? source : relative(city.path, section.resolvePath(source))
}

const rebinding = (city: City, rig: Rig, { path, prefix }: NewRig): RigPlan => {
  if (rig.path !== undefined && existsSync(rig.path) && !isSame(rig.path, path))
    throw new Refusal("conflict", `rig ${rig.name} is at ${rig.path}. Pass another name with --name.`)
  if (prefix !== undefined && prefix !== rig.prefix)
    throw new Refusal("conflict", `rig ${rig.name} has the prefix "${rig.prefix}", which its beads' ids depend on.`)
  return { rig: { ...rig, path }, declaration: undefined, defaults: [], binding: binding(city, rig.name, path) }
}

export const planRig = (city: City, request: NewRig): RigPlan => {
  const { path, includes, startSuspended: suspended } = request
  if (existsSync(path) && !statSync(path).isDirectory())
    throw new Refusal("invalid_argument", `${path} is not a directory`)
  const here = city.rigs.find((rig) => isSame(rig.path, path))
  const name = request.name ?? here?.name ?? basename(path)
  if (here && here.name !== name) throw new Refusal("conflict", `${path} is already the rig ${here.name}`)
  const known = city.rigs.find((rig) => rig.name === name)
  if (known) return rebinding(city, known, request)
  if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u.test(name))
    throw new Refusal("invalid_argument", `"${name}" cannot name a rig. Pass --name, with letters, digits, ., - and _.`)

  const prefix = prefixFor(city, name, request)
  const defaultBranch = request.defaultBranch ?? defaultBranchAt(path) ?? branchAt(path)
  const defaults = includes.length > 0 ? [] : declaredImports(city).filter(({ scope }) => scope === "default-rig")
  const listed = includes.length > 0 ? [] : (city.workspace.list("default_rig_includes") ?? [])
  const declaration = editToml(join(city.path, CITY_FILE), (edit) => {
    const at = city.files[0]!.sections("rigs").length
    edit.append(["rigs"], {
      name,
      prefix,
      default_branch: defaultBranch,
      suspended_on_start: suspended || undefined,
      includes: listed.length > 0 ? listed : undefined,
    })
    for (const entry of defaults) {
      const table = { source: sourceFrom(city, entry), version: entry.version }
      edit.set(["rigs", at, "imports", entry.binding!], entry.transitive ? table : { ...table, transitive: false })
    }
  })
  const rig = { name, path, prefix, defaultBranch, suspended }
  return { rig, declaration, defaults, binding: binding(city, name, path) }
}
