// All of a city's orders. One that is broken becomes a problem, and leaves the others alone.
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { InvalidInput, messageOf, Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { City } from "../config/city.ts"
import { compose } from "../config/composition.ts"
import { ORDER, ORDER_OVERRIDE } from "../config/keys/order.ts"
import { type OrderLayer, orderLayers } from "../config/order-layers.ts"
import type { Rig } from "../config/rigs.ts"
import { lastSet, Section } from "../config/section.ts"
import { HOUSEKEEPING, isLeftUndone } from "./housekeeping.ts"
import { type Order, type OrderSource, readOrder, setter, unknownKeys } from "./order.ts"
import { flawFinder } from "./unworkable.ts"

export interface Catalog {
  readonly city: City
  /** Those that are enabled, by scoped name. */
  readonly orders: ReadonlyMap<string, Order>
  readonly broken: ReadonlyMap<string, InvalidInput>
  /** Why each of these, among `orders`, would fail whenever it fired by itself. */
  readonly unworkable: ReadonlyMap<string, string>
  /** Whether an order is left out on purpose, by `enabled` or `skip`. */
  readonly isTurnedOff: (scopedName: string) => boolean
  readonly problems: ReadonlyArray<Diagnostic>
  /** Those of `problems` that are overrides for no order. Commands refuse them, and a worker carries on. */
  readonly strays: ReadonlyArray<Diagnostic>
  /** The time between two checks of a condition. */
  readonly patrolMs: number
}

const scoped = (name: string, rig: Rig | undefined): string => (rig ? `${name}:rig:${rig.name}` : name)

const unscoped = (scopedName: string): string => scopedName.split(":rig:")[0]!

const filesIn = ({ directory }: OrderLayer, problems: Array<Diagnostic>): Array<readonly [string, string]> => {
  try {
    const files = existsSync(directory) ? readdirSync(directory).sort() : []
    for (const file of files.filter((name) => !name.includes(".")).map((name) => join(directory, name, "order.toml"))) {
      if (existsSync(file)) problems.push({ severity: "warning", file, message: "move this to orders/<name>.toml" })
    }
    return files
      .filter((file) => /^[^.].*\.toml$/.test(file))
      .map((file) => [file.replace(/(\.order)?\.toml$/, ""), join(directory, file)])
  } catch (error) {
    problems.push({ severity: "error", file: directory, message: `cannot read the directory: ${messageOf(error)}` })
    return []
  }
}

const hasTarget = (override: Section, problems: Array<Diagnostic>): boolean => {
  try {
    override.requiredText("name")
    override.text("rig")
    return true
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    problems.push(...error.diagnostics)
    return false
  }
}

const targets = (override: Section, { name, rig }: OrderSource): boolean =>
  override.text("name") === name && ["*", rig?.name ?? ""].includes(override.text("rig") ?? "")

const unmatched = (
  override: Section,
  sources: ReadonlyArray<OrderSource>,
  severity: Diagnostic["severity"],
): Diagnostic => {
  const name = override.requiredText("name")
  const rigs = sources.flatMap((source) => (source.name === name && source.rig ? source.rig.name : []))
  const names = [...sources.map((source) => source.name), ...HOUSEKEEPING.keys()]
  const hint = rigs.length > 0 ? ` Set rig to ${rigs.join(", ")} or "*".` : didYouMean(name, names)
  return override.diagnostic("name", `the override for "${name}" matches no order.${hint}`, severity)
}

export const readCatalog = (city: City): Catalog => {
  const settings = city.files.map((file) => file.section("orders"))
  const skipped = new Set(settings.flatMap((table) => table.texts("skip")))
  const problems: Array<Diagnostic> = []
  const overrides = settings
    .flatMap((table) => table.sections("overrides"))
    .filter((table) => hasTarget(table, problems))
  const defaults = {
    workspace: city.files.map((file) => file.section("workspace")).findLast((table) => table.text("timezone")),
    maxTimeoutMs: lastSet(settings, (table) => table.duration("max_timeout")) ?? Infinity,
  }
  const broken = new Map<string, InvalidInput>()
  const guarded = (scopedName: string, read: () => void): void => {
    try {
      read()
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error
      broken.set(scopedName, error)
    }
  }

  const files = new Map<string, { name: string; file: string; rig: Rig | undefined }>()
  for (const layer of orderLayers(city))
    for (const [name, file] of filesIn(layer, problems))
      files.set(scoped(name, layer.rig), { name, file, rig: layer.rig })

  const turnedOff = new Set<string>()
  const sources = new Map<string, OrderSource>()
  for (const [key, { name, file, rig: importer }] of files) {
    if (skipped.has(name)) continue
    guarded(key, () => {
      const own = Section.read(file).section("order")
      const scope = own.text("scope") || undefined
      if (own.texts("skip_aliases").some((alias) => skipped.has(alias)))
        return void turnedOff.add(scope === "city" ? name : key)
      if (scope !== undefined && scope !== "city" && scope !== "rig") own.fail("scope", 'must be "city" or "rig"')
      // An order that asks for a rig is left out of the city's own copy of its pack.
      if (scope === "rig" && !importer) {
        if (!city.rigs.some((rig) => files.has(scoped(name, rig))))
          problems.push(own.diagnostic("scope", `"${name}" is for a rig, and no rig imports its pack`, "warning"))
        return
      }
      const rig = scope === "city" ? undefined : importer
      const scopedName = scoped(name, rig)
      if (!sources.has(scopedName)) sources.set(scopedName, { name, scopedName, rig, tables: [own] })
    })
  }

  const [orders, unworkable, flawOf] = [new Map<string, Order>(), new Map<string, string>(), flawFinder(city)]
  for (const source of sources.values()) {
    guarded(source.scopedName, () => {
      const tables = [source.tables[0], ...overrides.filter((override) => targets(override, source))] as const
      if (setter(tables, "enabled").boolean("enabled") === false) return void turnedOff.add(source.scopedName)
      problems.push(...unknownKeys(tables[0], ORDER, "an order"))
      const order = readOrder({ ...source, tables }, defaults)
      orders.set(source.scopedName, order)
      const flaw = flawOf(order)
      if (!flaw) return
      unworkable.set(source.scopedName, flaw.reason.split("\n")[0]!)
      problems.push(
        setter(tables, flaw.key).diagnostic(flaw.key, `order "${source.scopedName}" is held: ${flaw.reason}`),
      )
    })
  }
  const strays: Array<Diagnostic> = []
  for (const override of overrides) {
    problems.push(...unknownKeys(override, ORDER_OVERRIDE, "an override"))
    const [name, all] = [override.requiredText("name"), [...sources.values()]]
    if (skipped.has(name) || all.some((source) => targets(override, source))) continue
    if ([...broken.keys()].some((key) => unscoped(key) === name)) continue
    if (HOUSEKEEPING.has(name) && !all.some((source) => source.name === name)) {
      const message = `the order "${name}" never fires here: ${HOUSEKEEPING.get(name)}.`
      if (isLeftUndone(name) && override.boolean("enabled") !== false)
        problems.push(override.diagnostic("name", message, "warning"))
      continue
    }
    // Its order may be in a pack that is not on this machine.
    if (compose(city).unavailable.length > 0) problems.push(unmatched(override, all, "warning"))
    else strays.push(unmatched(override, all, "error"))
  }
  problems.push(...strays, ...[...broken.values()].flatMap(({ diagnostics }) => diagnostics))
  const patrolMs = lastSet(city.files, (file) => file.section("daemon").duration("patrol_interval")) ?? 30_000
  const isTurnedOff = (name: string): boolean => turnedOff.has(name) || skipped.has(unscoped(name))
  return { city, orders, broken, unworkable, isTurnedOff, problems, strays, patrolMs }
}

/** The rig's order of that name, else the city's, else the only one that any rig has. */
export const findOrder = ({ orders, broken }: Catalog, name: string, rig: Rig | undefined): Order => {
  for (const key of [scoped(name, rig), name]) {
    const [order, error] = [orders.get(key), broken.get(key)]
    if (order) return order
    if (error) throw error
  }
  const others = [...orders.values()].filter((order) => order.name === name)
  if (others.length === 1 && !rig) return others[0]!
  const rigs = others.map((order) => order.rig!.name).join(", ")
  const names = [...orders.values()].map((order) => order.name)
  throw others.length > 0
    ? new Refusal("invalid_argument", `order "${name}" belongs to ${rigs}. Choose with --rig.`)
    : new Refusal("not_found", `the city has no enabled order "${name}".${didYouMean(name, names)}`)
}

/** What to tell someone who asks for one of Gas City's housekeeping orders, unless the city has its own of that name. */
export const housekeepingNote = ({ orders, broken }: Catalog, name: string): string | undefined =>
  HOUSEKEEPING.has(name) && ![...orders.keys(), ...broken.keys()].some((key) => unscoped(key) === name)
    ? `Order "${name}" is Gas City's housekeeping, and never fires here: ${HOUSEKEEPING.get(name)}.`
    : undefined

/** Why an order cannot work on this store, if it cannot. */
export const backendProblem = ({ backends }: Order, storeName: string): string | undefined => {
  const backend = /^(postgres|mysql)\w*:/.exec(storeName)?.[1] ?? "sqlite"
  if (backends.length === 0 || backends.includes(backend)) return undefined
  return `it requires the backend ${backends.join(" or ")}, and the store is ${backend}`
}

/** What keeps an order from firing by itself, if anything does. */
export const holdOn = ({ city, unworkable }: Catalog, order: Order, storeName: string): string | undefined => {
  const pool = order.action.kind === "formula" ? order.action.pool : undefined
  const rig = order.rig ?? city.rigs.find(({ name }) => pool?.startsWith(`${name}/`))
  if (city.suspended) return "the city is suspended"
  return rig?.suspended
    ? `rig ${rig.name} is suspended`
    : (backendProblem(order, storeName) ?? unworkable.get(order.scopedName))
}
