// Where a service's keeper says how it is doing, and where a command asks for a restart. These are files, since a
// service belongs to one machine.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"

export interface Report {
  readonly state: "starting" | "ready" | "degraded"
  readonly reason?: string | undefined
  readonly pid?: number | undefined
  readonly socket?: string | undefined
  /** Since it was first started, or last restarted on purpose. */
  readonly restarts: number
  /** The last request for a restart that it has acted on. */
  readonly request: string | undefined
  readonly at: number
}

export const boardOf = (cityPath: string): string => join(cityPath, ".gc", "runtime", "services")

export const makeBoard = (cityPath: string): void => void mkdirSync(boardOf(cityPath), { recursive: true, mode: 0o700 })

const read = (cityPath: string, name: string): string | undefined => {
  const file = join(boardOf(cityPath), name)
  return (existsSync(file) && readFileSync(file, "utf8")) || undefined
}

const post = (cityPath: string, name: string, text: string): void => {
  makeBoard(cityPath)
  const draft = join(boardOf(cityPath), `.${name}.${process.pid}`)
  writeFileSync(draft, text)
  renameSync(draft, join(boardOf(cityPath), name))
}

export const readReport = (cityPath: string, service: string): Report | undefined =>
  (JSON.parse(read(cityPath, `${service}.json`) ?? "null") as Report | null) ?? undefined

export const postReport = (cityPath: string, service: string, report: Report): void =>
  post(cityPath, `${service}.json`, JSON.stringify(report))

export const readRequest = (cityPath: string, service: string): string | undefined =>
  read(cityPath, `${service}.restart`)

export const postRequest = (cityPath: string, service: string, id: string): void =>
  post(cityPath, `${service}.restart`, id)
