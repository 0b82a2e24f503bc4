// Resolved config as TOML, with where each value was set if that is wanted.
import { stringify } from "smol-toml"
import type { Branch, Leaf } from "../../city/config/resolved/tree.ts"
import { oneLine } from "../output.ts"

export const placesOf = ({ origins }: Leaf): Array<string> => origins.map(({ section, key }) => section.placeOf(key))

const quoted = (key: string): string => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))

/** With `cityPath`, each value is followed by its files and lines, relative to the city. */
export const tomlLines = (branch: Branch, cityPath?: string, path: ReadonlyArray<string> = []): Array<string> => {
  const entries = [...branch.entries]
  const values = entries.flatMap(([key, node]) => {
    if (node.kind !== "leaf") return []
    const places = cityPath ? placesOf(node).map((place) => place.replace(`${cityPath}/`, "")) : []
    const pair = stringify({ [key]: node.value }).trimEnd()
    return places.length > 0 ? `${pair}  # ${oneLine(places.join(", "))}` : pair
  })
  const tables = entries.flatMap(([key, node]) => {
    if (node.kind === "leaf") return []
    const inner = [...path, quoted(key)]
    if (node.kind === "branches")
      return node.items.flatMap((item) => [
        "",
        `[[${inner.join(".")}]]${item.address ? `  # ${oneLine(item.address)}` : ""}`,
        ...tomlLines(item, cityPath, inner),
      ])
    const lines = tomlLines(node, cityPath, inner)
    // A table that holds only tables needs no header.
    return lines[0] === "" ? lines : ["", `[${inner.join(".")}]`, ...lines]
  })
  return [...values, ...tables]
}
