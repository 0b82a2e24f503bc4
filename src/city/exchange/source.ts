// Where an import reads from.
import { createReadStream } from "node:fs"
import { basename } from "node:path"
import { Refusal, StoreError } from "../../base/errors.ts"
import type { Workspace } from "../workspace.ts"
import type { DatabasesService } from "./databases.ts"
import { fileStoreLines } from "./file-store.ts"
import { linesOf } from "./lines.ts"
import {
  exportAt,
  hasBeadsData,
  hasDatabase,
  hasFileStore,
  type Holding,
  holdingOf,
  metadataAt,
  type Site,
  siteOf,
  textAt,
} from "./site.ts"

export interface Source {
  /** Without any secret. */
  readonly name: string
  /** Whether a line's number means anything to the user. */
  readonly numbered: boolean
  readonly lines: AsyncIterable<string>
  /** Set if it is the data of the very place that imports it. */
  readonly own?: Holding | undefined
  /** Each file of the `file` provider counts its ids from 1, so the same id may be another bead. */
  readonly isFileStore?: boolean
}

const DEFAULT_PORT = 3307

/** The server that Beads would use, if it uses one. */
const serverAt = (site: Site, env: NodeJS.ProcessEnv): string | undefined => {
  const [metadata, config] = [metadataAt(site), textAt(site, "config.yaml")]
  // Beads writes both `dolt.port: 1` and, under `dolt:`, `port: 1`.
  const flat = config.replace(/^dolt:[ \t]*\r?\n((?:[ \t]+.*\r?\n?)*)/m, (_, body: string) =>
    body.replaceAll(/^[ \t]+/gm, "dolt."),
  )
  const setting = (name: string): string | undefined => {
    const value = metadata[`dolt_server_${name}`]
    if (value && (typeof value === "string" || typeof value === "number")) return String(value)
    return new RegExp(`^dolt\\.${name}:[ \\t]*["']?([^\\s"'#]+)`, "m").exec(flat)?.[1]
  }
  const [host, socket] = [setting("host"), setting("socket")]
  const port = textAt(site, "dolt-server.port").trim() || setting("port")
  const mode = metadata["dolt_mode"]
  if (mode === "embedded" || (mode !== "server" && !host && !port && !socket)) return undefined
  const database = typeof metadata["dolt_database"] === "string" ? metadata["dolt_database"] : "beads"
  const login = [setting("user") ?? "root", env["BEADS_DOLT_PASSWORD"] ?? ""].map(encodeURIComponent).join(":")
  const options = new URLSearchParams({
    ...(socket && { socketPath: socket }),
    ...(metadata["dolt_server_tls"] === true && { ssl: "{}" }),
  })
  const address = `${host?.includes(":") ? `[${host}]` : (host ?? "127.0.0.1")}:${port ?? DEFAULT_PORT}`
  return `mysql://${login}@${address}/${encodeURIComponent(database)}?${options.toString()}`
}

const fromFile = (name: string, site: Site | undefined): Source => {
  const [lines, own] = [linesOf(name, () => createReadStream(name)), site && holdingOf(site, name)]
  return own === "storeFile" || basename(name) === "beads.json"
    ? { name, own, numbered: false, isFileStore: true, lines: fileStoreLines(name, lines) }
    : { name, own, numbered: true, lines }
}

/** An export beside a database may be old and has no mail, so it is never read in the database's place unasked. */
const otherWays = (site: Site): string => {
  const file = exportAt(site)
  const stale = file === undefined ? "" : `\nOr take its last export, which may be out of date: gc bd import ${file}`
  return `With Beads' own bd: bd export --all | gc bd import -${stale}`
}

async function* advising(lines: AsyncIterable<string>, advice: string): AsyncIterable<string> {
  try {
    yield* lines
  } catch (error) {
    throw error instanceof StoreError ? new StoreError(`${error.message}\n${advice}`) : error
  }
}

/** `given` is a file, `-` or a URL. With none, it is what the place's `.beads/` or `.gc/beads.json` has. */
export const findSource = (databases: DatabasesService, workspace: Workspace, given: string | undefined): Source => {
  const fromServer = (url: string): Source => ({
    name: databases.nameOf(url),
    numbered: false,
    lines: databases.readBeads(url),
  })
  if (given === "-") return { name: "stdin", numbered: true, lines: linesOf("stdin", () => process.stdin) }
  if (given?.startsWith("mysql://")) return fromServer(given)
  if (given?.includes("://")) throw new Refusal("invalid_argument", "A Beads database's URL starts with mysql://.")
  const site = siteOf(workspace)
  if (given !== undefined) return fromFile(given, site)
  if (site && !hasBeadsData(site) && hasFileStore(site)) return fromFile(site.storeFile, site)
  const server = site && serverAt(site, process.env)
  if (server) {
    const source = fromServer(server)
    return {
      ...source,
      own: "directory",
      lines: advising(source.lines, `Start that server, or give its URL.\n${otherWays(site)}`),
    }
  }
  if (site && hasDatabase(site))
    throw new Refusal("not_found", `${site.directory} has a database, but names no server.\n${otherWays(site)}`)
  const file = site && exportAt(site)
  if (file) return fromFile(file, site)
  throw new Refusal("not_found", "There is no Beads data here. Name a file, a mysql:// URL, or - for standard input.")
}
