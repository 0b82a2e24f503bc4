// The one JSON document in which Gas City's `file` provider keeps beads, as the lines of a Beads export.
import { type Json, parseExact, printExact } from "../../base/json.ts"
import { BLANK, type Extra } from "../../engine/bead.ts"
import { EdgeType } from "../../engine/edge.ts"
import { isObject } from "./fields.ts"
import { badLine } from "./lines.ts"

export async function* fileStoreLines(name: string, lines: AsyncIterable<string>): AsyncIterable<string> {
  let text = ""
  for await (const line of lines) text += `${line}\n`
  const wrong = (problem: string): Error => badLine(name, undefined, `${problem}. Nothing was imported.`)
  const document = parseExact(text)
  if (!isObject(document) || !("beads" in document)) throw wrong('this is not a JSON object with "beads"')
  const objects = (value: Json | undefined, key: string) => {
    const list: unknown = value ?? []
    if (Array.isArray(list) && list.every(isObject)) return list
    throw wrong(`${key} must be a list of objects`)
  }
  const edges = new Map<Json | undefined, Array<Extra>>()
  for (const edge of objects(document["deps"], "deps")) {
    if (!edges.has(edge["issue_id"])) edges.set(edge["issue_id"], [])
    edges.get(edge["issue_id"])!.push(edge)
  }
  for (const { parent, dependencies, is_blocked: _, ...bead } of objects(document["beads"], "beads")) {
    const all = [
      ...(edges.get(bead["id"]) ?? []),
      ...objects(dependencies, "dependencies"),
      ...(parent ? [{ depends_on_id: parent, type: EdgeType.parentChild }] : []),
    ]
    const unique = new Map(all.map((edge) => [JSON.stringify([edge.depends_on_id, edge.type]), edge]))
    // Here no priority means the usual one, where in an export it means 0.
    yield printExact({ priority: BLANK.priority, ...bead, dependencies: [...unique.values()] })
  }
}
