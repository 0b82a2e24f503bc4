// The city's patches and overrides that lose their last target when an import goes. Each would be an error.
import { isGcError } from "../../base/errors.ts"
import type { City } from "../config/city.ts"
import { compose } from "../config/composition.ts"
import { defineAgents } from "../config/definitions.ts"
import { readAgentPatches } from "../config/patches.ts"
import type { Section } from "../config/section.ts"
import { type FileChange, editToml } from "../edit/index.ts"
import { readCatalog } from "../orders/catalog.ts"

interface Amendment {
  readonly table: Section
  readonly target: string
  readonly isStray: boolean
}

const agentPatches = (city: City): Array<Amendment> => {
  const composition = compose(city)
  const agents = defineAgents(composition)
  return readAgentPatches(composition)
    .filter(({ pack }) => !pack || pack.path === city.path)
    .map(({ table, key, targets }) => ({ table, target: table.requiredText(key), isStray: !agents.some(targets) }))
}

const orderOverrides = (city: City): Array<Amendment> => {
  const { strays } = readCatalog(city)
  return city.files
    .flatMap((file) => file.section("orders").sections("overrides"))
    .map((table) => {
      const [target, place] = [table.requiredText("name"), table.placeOf("name")]
      const isStray = strays.some(
        ({ file, line, message }) => `${file}:${line}` === place && message.includes(`for "${target}"`),
      )
      return { table, target, isStray }
    })
}

/** None if the config does not load, since removing an import may be the way to mend it. */
const amendmentsOf = (city: City): Array<Amendment> => {
  try {
    return [...agentPatches(city), ...orderOverrides(city)]
  } catch (error) {
    if (isGcError(error)) return []
    throw error
  }
}

const idOf = ({ table }: Amendment): string => JSON.stringify([table.file, table.path])

/** Call it before the import is removed, and its result with the city as it is afterwards. */
export const strandedPatches = (before: City, binding: string): ((after: City) => Array<FileChange>) => {
  const matched = new Set(
    amendmentsOf(before)
      .filter(({ isStray }) => !isStray)
      .map(idOf),
  )
  // The agents of a pack that is not installed are known only by their binding.
  const wasIts = (one: Amendment): boolean =>
    matched.has(idOf(one)) || one.target.replace(/.*\//, "").startsWith(`${binding}.`)
  return (after) => {
    const tables = amendmentsOf(after).flatMap((one) => (one.isStray && wasIts(one) ? one.table : []))
    return [...new Set(tables.map(({ file }) => file))].map((file) =>
      editToml(file, (edit) => {
        // From the end, so that each item still has its number.
        for (const table of tables.toReversed()) if (table.file === file) edit.remove(table.path)
      }),
    )
  }
}
