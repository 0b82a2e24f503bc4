import { describe, expect, it } from "vitest"
import { createBead } from "../../src/engine/beads/create.ts"
import { workflow } from "../../src/index.ts"
import { open, working } from "../support/engine.ts"
import { SERVERS, sql, STORES } from "../support/stores.ts"
import { ledgerOn } from "./ledger.ts"

/** Some collation, or some quoting, takes each of these for another. */
const TEXTS = [
  "a",
  "A",
  "a ",
  "a  ",
  " a",
  "á",
  "a\u0301",
  "ss",
  "ß",
  "🙂",
  "🙃",
  "null",
  "1",
  "1.0",
  "'\"\\?$1%_",
  '["a"]',
  "\\u0000",
]

it.each(SERVERS.filter(({ name }) => name === "MySQL"))(
  "refuses only the bead that is too large for MySQL's packets",
  async ({ fresh }) => {
    const store = await fresh()
    const { committer } = await ledgerOn({ store })
    const values = Math.ceil(Number(await sql(store, "SELECT @@max_allowed_packet")) / 4e6)
    const metadata = Object.fromEntries(Array.from({ length: values }, (_, i) => [i, "x".repeat(4e6)]))
    const create = (bead: { id: string; metadata?: typeof metadata }) =>
      committer.submit("test", (draft) => createBead(draft, { title: "T", ...bead }))
    await Promise.all([
      expect(create({ id: "large", metadata })).rejects.toThrow("max_allowed_packet"),
      create({ id: "small" }),
    ])
    expect(await sql(store, "SELECT id FROM gc_beads")).toEqual(["small"])
  },
)

describe.each(STORES)("text on $name", ({ fresh }) => {
  it("tells keys and workflows apart by every character", async () => {
    const flows = TEXTS.map((text) => workflow<string>(text).step("a", {}, ({ input }) => [text, input]))
    const store = await fresh()
    const client = await open(store)
    const pairs = TEXTS.flatMap((text, i) => [[flows[i]!, "k"] as const, [flows[0]!, text] as const])
    const runs = await Promise.all(pairs.map(([flow, key]) => client.start(flow, key, { key })))
    await working(store, flows)
    const outputs = await Promise.all(runs.map(async (run) => (await run.result()).a))
    expect(outputs).toEqual(pairs.map(([flow, key]) => [flow.name, key]))
  })

  it("tells beads apart by the case of their ids, and finds each by exactly its assignee", async () => {
    const store = await fresh()
    const { committer } = await ledgerOn({ store })
    const beads = TEXTS.map((text, i) => ({
      id: `${i % 2 ? "b" : "B"}-${i >> 1}`,
      title: text,
      assignee: text,
      labels: [text],
      metadata: { [text]: text },
    }))
    await committer.submit("test", (draft) => beads.map((bead) => createBead(draft, bead)))
    for (const bead of beads) {
      expect(await committer.store.beads([bead.id])).toMatchObject([bead])
      for (const assignees of [[bead.assignee], [bead.assignee, "nobody"]])
        expect(await committer.store.scan({ assignees, order: "oldest" })).toMatchObject([bead])
    }
    expect(await committer.store.beads(["b-0 ", "b-0\0", "b-0\uD800", `b-0${" ".repeat(300)}x`])).toEqual([])
    expect(await committer.store.scan({ assignees: ["a\0", "\uD800"], order: "oldest" })).toEqual([])
  })

  it("keeps every character of Unicode, and the longest names and values", async () => {
    const points = Array.from({ length: 0x110000 }, (_, point) => point).filter((point) => point >> 11 !== 0x1b)
    const all = points.map((point) => String.fromCodePoint(point)).join("")
    const flow = workflow<string>("語".repeat(115)).step("語".repeat(100), {}, ({ input }) => input)
    const engine = await working(await fresh(), [flow])
    for (const [index, text] of [all.slice(0, 1e6), all.slice(1e6)].entries()) {
      const outputs = await (await engine.start(flow, text, { key: `${index}${"語".repeat(999)}` })).result()
      expect(Object.values(outputs)[0] === text).toBe(true)
    }
  })
})
