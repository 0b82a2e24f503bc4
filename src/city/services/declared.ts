// The `[[service]]` tables of a city and its packs. A wrong one is a problem of its own, and leaves the rest alone.
import { join, resolve, sep } from "node:path"
import { InvalidInput } from "../../base/errors.ts"
import type { Composition } from "../config/composition.ts"
import type { Section } from "../config/section.ts"

export interface Service {
  readonly name: string
  readonly kind: string
  readonly publishMode: string
  readonly visibility: string
  readonly stateRoot: string
  /** Where its command runs. */
  readonly directory: string
  readonly command: ReadonlyArray<string>
  readonly healthPath: string | undefined
  /** Why its declaration cannot be used. */
  readonly problem: string | undefined
}

interface Source {
  readonly table: Section
  readonly directory: string
  readonly owner: "city" | "pack" | "rig"
}

const rootOfAll = (cityPath: string): string => join(cityPath, ".gc", "services")

const validate = (cityPath: string, service: Service, { table, owner }: Source, earlier: Source | undefined): void => {
  const { name, kind, stateRoot, publishMode, command, healthPath } = service
  if (!/^[a-z\d][\w-]{0,63}$/i.test(name)) table.fail("name", "must be up to 64 letters, digits, _ and -")
  if (earlier) table.fail("name", `is also declared at ${earlier.table.placeOf("name")}`)
  if (owner === "rig") table.fail("name", "is in a rig's pack. Import that pack in the city instead")
  if (owner === "pack" && publishMode === "direct") table.fail("publish_mode", 'cannot be "direct" in a pack')
  if (!stateRoot.startsWith(rootOfAll(cityPath) + sep)) table.fail("state_root", "must be under .gc/services/")
  if (kind === "proxy_process" && !command[0]) table.section("process").fail("command", "must name a program")
  if (healthPath && !/^\/[!-~]*$/.test(healthPath))
    table.section("process").fail("health_path", "must start with / and have no spaces")
}

const serviceOf = (cityPath: string, source: Source, earlier: Source | undefined): Service => {
  const { table, directory } = source
  const name = table.requiredText("name")
  const service: Service = {
    name,
    kind: table.text("kind") || "workflow",
    publishMode: table.text("publish_mode") || "private",
    visibility: table.section("publication").text("visibility") || "private",
    stateRoot: resolve(cityPath, table.text("state_root") || join(rootOfAll(cityPath), name)),
    directory,
    command: table.section("process").texts("command"),
    healthPath: table.section("process").text("health_path") || undefined,
    problem: undefined,
  }
  try {
    validate(cityPath, service, source, earlier)
    return service
  } catch (error) {
    if (error instanceof InvalidInput) return { ...service, problem: error.message }
    throw error
  }
}

export const declaredServices = ({ city, cityPacks, rigPacks }: Composition): Array<Service> => {
  const from = (owner: Source["owner"], file: Section, directory: string): Array<Source> =>
    file.sections("service").map((table) => ({ table, directory, owner }))
  const packs = [...cityPacks, ...[...rigPacks.values()].flat()]
  const sources = [
    ...city.files.flatMap((file) => from("city", file, city.path)),
    ...packs
      .filter((pack, at) => packs.findIndex(({ path }) => path === pack.path) === at)
      .flatMap((pack) => from(cityPacks.includes(pack) ? "pack" : "rig", pack.config, pack.path)),
  ]
  return sources.map((source, at) => {
    const earlier = sources.slice(0, at).find(({ table }) => table.text("name") === source.table.text("name"))
    return serviceOf(city.path, source, earlier)
  })
}

export const isRunnable = ({ kind, problem }: Service): boolean => kind === "proxy_process" && problem === undefined

export const logOf = ({ stateRoot }: Service): string => join(stateRoot, "logs", "service.log")
