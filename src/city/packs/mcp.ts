// The MCP servers that packs offer, each an `mcp/<name>.toml` or `mcp/<name>.template.toml`.
import { existsSync, readdirSync } from "node:fs"
import { basename, join, sep } from "node:path"
import { parse } from "smol-toml"
import { confined } from "../../base/fetched.ts"
import { readText } from "../../base/document.ts"
import { InvalidInput, isGcError, messageOf } from "../../base/errors.ts"
import { fillTemplate } from "../../template/index.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { packsServing } from "../config/composition.ts"
import { Section } from "../config/section.ts"
import { Settings } from "../config/settings.ts"
import { promptVariables, type SessionFacts } from "../prompts/variables.ts"
import { conventionsOf } from "../providers/conventions.ts"
import { privateFile } from "../providers/private-files.ts"
import { resolveProvider } from "../providers/resolve.ts"

type Texts = Readonly<Record<string, string>>

interface Layer {
  readonly directory: string
  readonly layer: "import" | "city" | "rig-import" | "rig" | "agent"
  /** The layer, with its binding: `import:ops`. */
  readonly origin: string
}

export interface McpServer extends Omit<Layer, "directory"> {
  readonly name: string
  readonly description: string | undefined
  readonly transport: "stdio" | "http"
  readonly command: string | undefined
  readonly args: ReadonlyArray<string>
  readonly env: Texts
  readonly url: string | undefined
  readonly headers: Texts
  /** Its file. */
  readonly source: string
  readonly template: boolean
}

export interface McpCatalog {
  /** The preset that the agent's provider is built on. */
  readonly provider: string
  /** The file in which that provider looks for servers. Empty if none is known. */
  readonly target: string
  readonly workDir: string
  readonly servers: ReadonlyArray<McpServer>
  readonly shadows: ReadonlyArray<{ readonly winner: McpServer; readonly loser: McpServer }>
}

const readTemplated = (file: string, variables: Texts): Section => {
  try {
    return Section.of(file, parse(fillTemplate(readText(file), variables, () => ({ file, line: 1 }))))
  } catch (error) {
    if (isGcError(error)) throw error
    // The parser's further lines quote the text, which may now hold a secret.
    const message = `once it is filled in: ${messageOf(error).split("\n")[0]}`
    throw new InvalidInput([{ severity: "error", file, message }])
  }
}

const readServer = (source: string, { layer, origin }: Layer, variables: Texts): McpServer => {
  const template = source.endsWith(".template.toml")
  const table = template ? readTemplated(source, variables) : Section.read(source)
  const name = basename(source).replace(/(\.template)?\.toml$/, "")
  if (table.text("name") !== name) table.fail("name", `must be "${name}", as the file is named`)
  if (!/^[a-z0-9-]+$/.test(name)) table.fail("name", "may hold only small letters, digits and -")
  const [command, url] = ["command", "url"].map((key) => table.text(key)?.trim() || undefined)
  if (!command === !url) table.fail("command", "or url must be set, and not both")
  const stray = (url ? ["args", "env"] : ["headers"]).find((key) => Object.keys(table.values[key] ?? {}).length > 0)
  if (stray) table.fail(stray, `does not go with ${url ? "url" : "command"}`)
  const settings = new Settings([table])
  return {
    name,
    description: table.text("description"),
    transport: url ? "http" : "stdio",
    command: command?.includes("/") ? table.resolvePath(command) : command,
    args: table.texts("args"),
    env: settings.table("env"),
    url,
    headers: settings.table("headers"),
    source,
    template,
    layer,
    origin,
  }
}

const serversIn = (layer: Layer, variables: Texts): Array<McpServer> => {
  const names = existsSync(join(layer.directory, sep)) ? readdirSync(layer.directory).toSorted() : []
  const files = names.filter((name) => /^[^._].*\.toml$/.test(name)).map((name) => join(layer.directory, name))
  const twice = files.find((file) => files.includes(file.replace(/\.toml$/, ".template.toml")))
  if (twice) throw new InvalidInput([{ severity: "error", file: twice, message: "a template defines this server too" }])
  return files.map((file) => readServer(confined(file), layer, variables))
}

/** Lowest priority first. */
const layersOf = (roster: Roster, agent: Agent): Array<Layer> => {
  const shared = packsServing(roster, agent.definition.rig).map((pack): Layer => {
    const [bound, unbound] = roster.cityPacks.includes(pack)
      ? (["import", "city"] as const)
      : (["rig-import", "rig"] as const)
    const directory = join(pack.path, "mcp")
    return pack.binding
      ? { directory, layer: bound, origin: `${bound}:${pack.binding}` }
      : { directory, layer: unbound, origin: unbound }
  })
  const own: Layer = { directory: join(agent.configDir, "agents", agent.name, "mcp"), layer: "agent", origin: "agent" }
  return [...shared, own].filter(
    (one, at, all) => all.findLastIndex(({ directory }) => directory === one.directory) === at,
  )
}

export const mcpCatalog = (roster: Roster, agent: Agent, session: SessionFacts = {}): McpCatalog => {
  const variables = promptVariables(roster, agent, session)
  const workDir = variables["WorkDir"]!
  // Unlike a prompt's, these two are the agent's address and the default branch.
  const data = { ...variables, TemplateName: agent.address, Branch: variables["DefaultBranch"]! }
  const winners = new Map<string, McpServer>()
  const shadows = layersOf(roster, agent)
    .flatMap((layer) => serversIn(layer, data))
    .flatMap((winner) => {
      const loser = winners.get(winner.name)
      winners.set(winner.name, winner)
      return loser ? { winner, loser } : []
    })
  const chain = agent.provider === undefined ? undefined : resolveProvider(roster, agent.provider, agent)?.chain
  const provider = chain?.at(-1)?.name ?? agent.provider ?? ""
  const { mcp } = conventionsOf(provider)
  const target =
    mcp && (mcp.flag ? privateFile(roster.city, session.name ?? agent.address, mcp.file) : join(workDir, mcp.file))
  const servers = [...winners.keys()].toSorted().map((name) => winners.get(name)!)
  return { provider, target: target ?? "", workDir, servers, shadows }
}
