import fc from "fast-check"
import { expect, it } from "vitest"
import type { KeyPath } from "../../src/base/positions.ts"
import { TomlEdit } from "../../src/city/edit/toml.ts"

const edited = (text: string, change: (edit: TomlEdit) => void): string => {
  const edit = new TomlEdit(text)
  change(edit)
  return edit.text
}

it.each([
  ["an empty file", "", '[storage]\nurl = "new"\n'],
  ["a file with no last line end", "a = 1.0 # one", 'a = 1.0 # one\n\n[storage]\nurl = "new"\n'],
  ["a value", "# 😀\n[storage]\n  url='old'  # ours\n", '# 😀\n[storage]\n  url="new"  # ours\n'],
  ["a quoted key", '["storage"]\n"url" = """\nold"""\n', '["storage"]\n"url" = "new"\n'],
  ["a table without it", "[storage] # ours\nx = 1\n[b]\nurl = 1", '[storage] # ours\nx = 1\nurl = "new"\n[b]\nurl = 1'],
  ["only a table below it", "[storage.classes]\n", '[storage.classes]\n\n[storage]\nurl = "new"\n'],
  ["a dotted key", 'storage.url = "old"\n', 'storage.url = "new"\n'],
  ["other dotted keys", "storage.classes.a = 1\n", 'storage.classes.a = 1\nstorage.url = "new"\n'],
  ["an inline table", 'storage = { url = "old" }', 'storage = { url = "new" }'],
  ["an inline table without it", "storage = { x = 1 }", 'storage = { x = 1, url = "new" }'],
  ["an empty inline table", "storage = {}", 'storage = { url = "new" }'],
  ["Windows text", "\uFEFF[storage]\r\n", '\uFEFF[storage]\r\nurl = "new"\r\n'],
  [
    "a look-alike",
    'a = """\n[storage]\n"""\nb = 2020-01-01\n',
    'a = """\n[storage]\n"""\nb = 2020-01-01\n\n[storage]\nurl = "new"\n',
  ],
])("sets [storage] url, and keeps every other byte, in %s", (_, before, after) => {
  expect(edited(before, (edit) => edit.set(["storage", "url"], "new"))).toBe(after)
})

const CITY = `# Our city
include = [
  "a.toml", # first
  "b.toml",
]
daemon.formula_v2 = true

# The shop
[[rigs]]
name = "shop"

[rigs.imports.dev] # tools
source = "./dev"

# The blog
[[rigs]]
name = "blog"
formula_vars = { lang = "en", a.b = 1, a.c = 2 }

[patches]
agent = [{ name = "x" }, { name = "y" }]
`

it("keeps a table under the item of the array that it belongs to, and the comments around one that goes", () => {
  const added = edited(CITY, (edit) => edit.set(["rigs", 0, "imports", "ops"], { source: "./ops" }))
  expect(added).toBe(CITY.replace('"./dev"\n', '"./dev"\n\n[rigs.imports.ops]\nsource = "./ops"\n'))
  expect(edited(added, (edit) => edit.remove(["rigs", 0, "imports", "ops"]))).toBe(CITY)
  expect(edited(CITY, (edit) => edit.append(["rigs"], { name: "wiki" }))).toContain(
    '2 }\n\n[[rigs]]\nname = "wiki"\n\n[patches]',
  )
  expect(edited(CITY, (edit) => edit.remove(["rigs", 0]))).toContain("# The shop\n\n# The blog\n[[rigs]]")
  expect(edited(CITY, (edit) => edit.remove(["include", 1]))).toContain("# first\n]")
})

it("makes any series of edits, each meaning just what was asked", () => {
  const tables: Array<KeyPath> = [
    [],
    ["daemon"],
    ["new", "deep"],
    ["rigs", 0],
    ["rigs", 1],
    ["rigs", 0, "imports"],
    ["rigs", 1, "formula_vars"],
    ["patches", "agent", 0],
  ]
  const value = fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.boolean(),
    fc.nat(),
    fc.array(fc.nat()),
    fc.record({ k: fc.string({ unit: "binary-ascii" }) }, { noNullPrototype: true }),
  )
  const step = fc.record({
    table: fc.constantFrom(...tables),
    key: fc.constantFrom("name", "a", "dev", "a b", "list"),
    verb: fc.constantFrom("set", "remove", "append"),
    value,
  })
  const property = fc.property(fc.array(step, { maxLength: 6 }), fc.boolean(), (steps, windows) => {
    const edit = new TomlEdit(windows ? `\uFEFF${CITY.replaceAll("\n", "\r\n")}` : CITY)
    for (const { table, key, verb, value: given } of steps) {
      const path = [...table, verb === "append" ? `${typeof given}s${String(Array.isArray(given))}` : key]
      if (verb === "remove") edit.remove(path)
      else edit[verb](path, given)
      const now = edit.get(path)
      expect(verb === "append" ? (now as Array<unknown>).at(-1) : now).toEqual(verb === "remove" ? undefined : given)
    }
    for (const comment of ["# Our city", "# first", "# The shop", "# The blog"]) expect(edit.text).toContain(comment)
    expect(/(?<!\r)\n/.test(edit.text)).toBe(!windows)
  })
  fc.assert(property, { seed: 5, numRuns: 300 })
})
