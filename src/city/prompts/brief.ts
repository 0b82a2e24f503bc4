// What a model is told when it is to write an agent's prompt.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { readText } from "../../base/document.ts"
import { Refusal } from "../../base/errors.ts"
import { fillTemplate } from "../../template/index.ts"
import { defaultBranchAt } from "../branch.ts"
import { readRoster, type Roster } from "../config/agents.ts"
import { type City, rigNamed } from "../config/city.ts"
import { corePackPath } from "../config/packs.ts"
import { type FileChange, textOf } from "../edit/index.ts"
import { type Provider, resolveProvider } from "../providers/resolve.ts"
import { defaultPrompt } from "./render.ts"

export interface BriefRequest {
  readonly role: string | undefined
  readonly provider: string | undefined
  readonly rig: string | undefined
  /** A template in place of the core pack's. */
  readonly file: string | undefined
}

export interface Brief {
  readonly roster: Roster
  readonly role: string
  readonly provider: Provider
  readonly text: string
  readonly workDir: string
  /** Where the prompt belongs, and what is there now. */
  readonly destination: Pick<FileChange, "file" | "before">
  /** The inputs, in words. */
  readonly origin: string
}

/** A brief's own actions are in square brackets, so that it can speak of those of a prompt. */
const withBraces = (source: string): string =>
  source.replaceAll(/\[\[([^]*?)\]\]|\{\{|\{(?=\[\[)/g, (text, action?: string) =>
    action === undefined ? `{{"${text}"}}` : `{{${action}}}`,
  )

export const readBrief = (city: City, { role = "", ...request }: BriefRequest): Brief => {
  if (!/^[a-z][a-z\d-]*$/.test(role))
    throw new Refusal(
      "invalid_argument",
      "--role must be a name of small letters, digits and dashes, such as reviewer.",
    )
  const [roster, key] = [readRoster(city), request.provider || city.workspace.text("provider")]
  if (!key) throw new Refusal("invalid_argument", "give --provider, or set provider under [workspace].")
  const provider = resolveProvider(roster, key)
  if (!provider) throw new Refusal("not_found", `"${key}" is not in [providers].`)
  const rig = request.rig ? rigNamed(city, request.rig) : undefined
  const path = join(city.path, "agents", role, "prompt.template.md")
  const packed = roster.agents.filter(({ name, dir }) => name === role && (!rig || !dir || dir === rig.name))
  const own = [path, ...packed.flatMap(({ promptTemplate }) => promptTemplate ?? [])].find(existsSync)
  const source = own?.replace(`${city.path}/`, "") ?? "the default worker's prompt"
  const data = {
    Role: role,
    ProviderKey: key,
    ProviderDisplayName: provider.displayName,
    ContextType: rig ? "rig" : "city",
    CityName: city.name,
    CityPath: city.path,
    RigName: rig?.name ?? "",
    RigPath: rig?.path ?? "",
    RigDefaultBranch: rig?.defaultBranch || (rig?.path ? (defaultBranchAt(rig.path) ?? "main") : ""),
    Baseline: own ? readText(own) : defaultPrompt(),
    BaselineSource: source,
    HasOwnBaseline: own ? "true" : "",
  }
  const file = request.file ?? join(corePackPath(), "assets", "prompts", "synth.md")
  return {
    roster,
    role,
    provider,
    text: fillTemplate(withBraces(readText(file)), data, () => ({ file, line: 1 })),
    workDir: rig?.path || city.path,
    destination: { file: path, before: textOf(path) },
    origin: `for ${role} in ${rig ? `rig ${rig.name}` : "the city"}, by ${key}, from ${source}`,
  }
}
