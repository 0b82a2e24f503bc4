// No path in a fetched pack may lead out of its repository. Packs of one repository may share files.
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs"
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path"
import { readDocument } from "../../base/document.ts"
import { Refusal } from "../../base/errors.ts"
import { Section } from "../config/section.ts"
import { filesBelow, foldersIn } from "./walk.ts"

export const isWithin = (root: string, path: string): boolean => `${path}${sep}`.startsWith(`${root}${sep}`)

export const escapes = (root: string, base: string, written: string): boolean =>
  isAbsolute(written) || written.startsWith("~") || !isWithin(root, resolve(base, written))

const AGENT_PATHS = ["prompt_template", "session_setup_script", "overlay_dir", "namepool"]

/** `pack//path` names a file of another imported pack, which may be the city with its `.gc/`. */
const escapesNamedPack = (written: string): boolean => /\/\/(.*\/)?\./s.test(written)

/** Refuses agents and patches that name a file outside `root`. */
export const confineAgents = (root: string, path: string, config: Section): void => {
  const agents = join(path, "agents")
  const tables = [
    ...foldersIn(agents).map((name) => Section.readOptional(join(agents, name, "agent.toml"))),
    ...config.sections("agent"),
    ...config.section("patches").sections("agent"),
    config.section("agent_defaults"),
  ]
  for (const table of tables) {
    const key = AGENT_PATHS.find((name) => {
      const written = table.text(name) ?? ""
      return escapes(root, path, written) || escapesNamedPack(written)
    })
    if (key) table.fail(key, `leads out of the pack's repository: "${table.text(key)}"`)
  }
}

const MOST_LINKS = 40

/** Follows a path a name at a time, as the system would. `realpath` cannot judge a link whose target is missing. */
const staysInside = (root: string, path: string): boolean => {
  const names = relative(root, path).split(sep)
  let [at, links] = [root, 0]
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    at = join(at, name)
    if (!isWithin(root, at) || name.toLowerCase() === ".git") return false
    if (!existsSync(join(dirname(at), sep)) || !lstatSync(at, { throwIfNoEntry: false })?.isSymbolicLink()) continue
    const target = readlinkSync(at)
    if (isAbsolute(target) || ++links > MOST_LINKS) return false
    names.unshift(...target.split("/"))
    at = dirname(at)
  }
  return true
}

const descriptionFiles = (value: unknown): Array<string> =>
  Object.entries(typeof value === "object" && value !== null ? value : {}).flatMap(([key, inner]) =>
    key === "description_file" && typeof inner === "string" ? [inner] : descriptionFiles(inner),
  )

/** A formula that cannot be read is reported when it is used. */
const descriptionsOf = (file: string): Array<string> => {
  try {
    return /[/\\]formulas[/\\].*\.(toml|json)$/i.test(file) ? descriptionFiles(readDocument(file).value) : []
  } catch {
    return []
  }
}

/** Refuses a checkout with a symbolic link, or a formula's `description_file`, that leads out of it. */
export const confineCheckout = (root: string): void => {
  const refuse = (what: string): never => {
    throw new Refusal("invalid_argument", `${what} leads out of the repository.`)
  }
  const files = filesBelow(root)
  const link = files.find(({ path, isLink }) => isLink && !staysInside(root, path))
  if (link) refuse(`the symbolic link ${relative(root, link.path)}`)
  for (const { path } of files) {
    const written = descriptionsOf(path).find((file) => escapes(realpathSync(root), dirname(realpathSync(path)), file))
    if (written) refuse(`the description_file "${written}" in ${relative(root, path)}`)
  }
}
