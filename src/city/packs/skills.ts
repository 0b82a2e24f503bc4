// The skills that packs offer, each a `skills/<name>/SKILL.md`.
import { existsSync } from "node:fs"
import { join, relative } from "node:path"
import { confined } from "../../base/fetched.ts"
import type { Agent } from "../config/agents.ts"
import { type Composition, packsServing } from "../config/composition.ts"
import { corePackPath } from "../config/packs.ts"
import { isWithin } from "./confine.ts"
import { foldersIn } from "./walk.ts"

export interface Skill {
  /** An imported one starts with its binding: `ops.review`. */
  readonly name: string
  /** `city`, `agent` or a binding. */
  readonly source: string
  /** Relative to the city, if it is in it. */
  readonly path: string
}

/** All that a rig, or with `""` the city, can see, and an agent's own. Skills of the same name are all listed. */
export const listSkills = (composition: Composition, rig: string, agent: Agent | undefined): Array<Skill> => {
  const { path: cityPath } = composition.city
  const skillsIn = (root: string, source: string, prefix = ""): Array<Skill> =>
    foldersIn(join(root, "skills")).flatMap((name) => {
      const file = join(root, "skills", name, "SKILL.md")
      const path = isWithin(cityPath, file) ? relative(cityPath, file) : file
      return existsSync(confined(file)) ? { name: prefix + name, source, path } : []
    })
  const shared = packsServing(composition, agent?.definition.rig ?? rig).flatMap(({ path, binding: bound }) => {
    const binding = bound ?? (path === corePackPath() ? "core" : undefined)
    return binding === undefined ? skillsIn(path, "city") : skillsIn(path, binding, `${binding}.`)
  })
  const own = agent ? skillsIn(join(agent.configDir, "agents", agent.name), "agent") : []
  const distinct = new Map([...shared, ...own].map((skill) => [`${skill.name}\0${skill.source}\0${skill.path}`, skill]))
  return [...distinct.keys()].toSorted().map((key) => distinct.get(key)!)
}
