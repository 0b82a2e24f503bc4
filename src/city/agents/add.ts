import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import type * as Effect from "effect/Effect"
import { readText } from "../../base/document.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { readRoster } from "../config/agents.ts"
import { type City, rigNamed } from "../config/city.ts"
import { AGENT_FILE, addressOf } from "../config/definitions.ts"
import { corePackPath } from "../config/packs.ts"
import { editToml } from "../edit/index.ts"
import { type Edited, type Plan, editCity, newFile } from "../edit/plan.ts"

export interface NewAgent {
  /** `name`, or `rig/name`. */
  readonly name: string
  readonly rig: string | undefined
  /** A file to copy, relative to the city. Without one, the agent starts with the worker's prompt. */
  readonly prompt: string | undefined
  readonly suspended: boolean
}

interface Named {
  readonly name: string
  readonly address: string
}

const planAgent = (city: City, request: NewAgent): Plan & Named => {
  const [, rig = request.rig, name] = /^(?:([^/]+)\/)?([A-Za-z0-9][\w-]*)$/.exec(request.name) ?? []
  if (name === undefined)
    throw new Refusal("invalid_argument", `"${request.name}" cannot name an agent. Use letters, digits, - and _.`)
  if (request.rig !== undefined && rig !== request.rig)
    throw new Refusal("invalid_argument", `"${request.name}" is not in the rig ${request.rig}`)
  const dir = rig === undefined ? "" : rigNamed(city, rig).name
  const address = addressOf(dir, undefined, name)
  const directory = join(city.path, "agents", name)
  if (existsSync(directory)) throw new Refusal("conflict", `${directory} already exists`)
  const twin = readRoster(city).agents.find((agent) => agent.address === address && !agent.isImplicit)
  if (twin) throw new Refusal("conflict", `${address} is already defined, at ${twin.definition.table.placeOf("name")}`)

  const prompt = resolve(city.path, request.prompt ?? join(corePackPath(), "assets", "prompts", "worker.md"))
  const settings = editToml(join(directory, AGENT_FILE), (edit) => {
    if (dir) edit.set(["dir"], dir)
    if (request.suspended) edit.set(["suspended"], true)
  })
  return {
    name,
    address,
    changes: [settings, newFile(join(directory, "prompt.template.md"), readText(prompt) || "\n")],
  }
}

/** Makes `agents/<name>/`, and leaves city.toml alone. */
export const addAgent = (cityPath: string, agent: NewAgent, dryRun: boolean): Effect.Effect<Named & Edited, GcError> =>
  editCity(cityPath, { dryRun }, (city) => planAgent(city, agent))
