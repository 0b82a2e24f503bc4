import { cpSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { formatDiagnostic } from "../../src/base/diagnostic.ts"
import { readCity } from "../../src/city/config/city.ts"
import { type Catalog, readCatalog } from "../../src/city/orders/catalog.ts"
import { type CronTrigger, nextFiring } from "../../src/engine/schedule/trigger.ts"
import { type Files, makeCity } from "../support/city.ts"
import { hasShared, NO_SHARED, sharedPath } from "../support/shared.ts"

const catalogOf = (files: Files): Catalog => readCatalog(readCity(makeCity(files).path))
const every = (interval: string, more = ""): string =>
  `[order]\nexec = "true"\ntrigger = "cooldown"\ninterval = "${interval}"\n${more}`
const RIGS = ["api", "web"].map((name) => `[[rigs]]\nname = "${name}"\nincludes = ["ops"]\n`).join("")

describe("a city's orders", () => {
  it("come from packs, rigs and the city, less those skipped, with overrides applied", () => {
    const { orders, problems } = catalogOf({
      "city.toml": `[workspace]\nincludes = ["base"]\n${RIGS}[orders]\nskip = ["noisy", "old-name"]
        [[orders.overrides]]\nname = "test"\nrig = "*"\ninterval = "2m"
        [[orders.overrides]]\nname = "test"\nrig = "web"\ninterval = "3m"
        [[orders.overrides]]\nname = "off"\nenabled = true
        [[orders.overrides]]\nname = "test"\nenabled = false`,
      "base/pack.toml": "",
      "base/orders/lint.toml": every("1m"),
      "base/orders/noisy.toml": "broken",
      "base/orders/renamed.toml": every("1m", 'skip_aliases = ["old-name"]'),
      "ops/pack.toml": "",
      "ops/orders/test.order.toml": every("1m"),
      "ops/orders/sweep.toml": every("4m", 'scope = "city"'),
      "orders/lint.toml": `\ufeff${every("5m").replaceAll("\n", "\r\n")}`,
      "orders/off.toml": every("6m", "enabled = false"),
      "orders/unused.toml": every("7m", "enabled = false"),
    })
    expect(Object.fromEntries([...orders].map(([name, { written }]) => [name, written.interval]))).toEqual({
      lint: "5m",
      off: "6m",
      sweep: "4m",
      "test:rig:api": "2m",
      "test:rig:web": "3m",
    })
    expect(problems.map(({ message }) => message)).toEqual([
      'the override for "test" matches no order. Set rig to api, web or "*".',
    ])
  })

  it.each([
    [every("5 min"), /x\.toml:4: order\.interval must be a duration/],
    [every("1m", 'timeout = "0s"'), /x\.toml:5: order\.timeout must be a duration above zero/],
    [every("1m", 'formula = "f"'), /x\.toml:2: order\.exec cannot go with formula/],
    [every("1m", 'env = { PACK_DIR = "/" }'), /x\.toml:5: order\.env\.PACK_DIR is set by gc/],
    ['[order]\nexec = "true"\ntrigger = "corn"', /x\.toml:3: order\.trigger must be one of/],
    ['[order]\nexec = "true"\ntrigger = "event"', /order\.on is required/],
    ['[order]\nexec = "true"\ntrigger = "cron"\nschedule = "0 9 * * *"\ntz = "EST5"', /x\.toml:5: order\.tz "EST5"/],
    ["[order", /x\.toml:1: invalid TOML/],
  ])("refuses %j and keeps the others", (text, message) => {
    const { orders, problems } = catalogOf({ "orders/x.toml": text, "orders/y.toml": every("1m") })
    expect([...orders.keys()]).toEqual(["y"])
    expect(problems.map(formatDiagnostic).join("\n")).toMatch(message)
  })

  it.each([
    ["0 0 13 * 5", "2031-06-12T15:00Z"],
    ["0 0 */10 * *", "2031-05-09T15:00Z"],
    ["0 0 1 */3 *", "2031-05-31T15:00Z"],
  ])("read %s as existing cities do, in the city's zone", (schedule, next) => {
    const { orders } = catalogOf({
      "city.toml": '[workspace]\ntimezone = "Asia/Tokyo"',
      "orders/x.toml": `[order]\nexec = "true"\ntrigger = "cron"\nschedule = "${schedule}"`,
    })
    expect(nextFiring(orders.get("x")!.trigger as CronTrigger, undefined, Date.parse("2031-05-05"))).toBe(
      Date.parse(next),
    )
  })

  it("go on beside an override with no name, and are held if they could never work", () => {
    const { orders, problems, unworkable } = catalogOf({
      "city.toml": '[[orders.overrides]]\ninterval = "1m"',
      "orders/fine.toml": every("1m"),
      "orders/lost.toml": every("1m").replace('exec = "true"', 'formula = "nosuch"'),
      "orders/needy.toml": every("1m", "params = { pr = { required = true } }"),
    })
    expect([orders.size, ...unworkable.keys()]).toEqual([3, "lost", "needy"])
    expect(problems.map(formatDiagnostic).join("\n")).toMatch(
      /name is required[^]*lost\.toml:2: .*nosuch[^]*needy\.toml:5: .*requires pr/,
    )
  })

  it("include every order of the real cities", (context) => {
    context.skip(!hasShared, NO_SHARED)
    const root = sharedPath("conformance/cities")
    const directories = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) =>
      path.endsWith("/orders"),
    )
    expect(directories.length).toBeGreaterThan(4)
    for (const directory of directories) {
      const { path } = makeCity({ "city.toml": '[[rigs]]\nname = "api"\nincludes = ["ops"]', "ops/pack.toml": "" })
      cpSync(join(root, directory), join(path, "ops/orders"), { recursive: true })
      const { orders, problems } = readCatalog(readCity(path))
      // Their formulas and agents are not copied.
      const others = problems.filter(({ message }) => !/is held: (?!it requires)/.test(message))
      expect([orders.size, others]).toEqual([readdirSync(join(root, directory)).length, []])
    }
  })
})
