import { expect, it } from "vitest"
import { withStorageUrl } from "../../src/city/storage/toml-edit.ts"

it.each([
  ["an empty file", "", '[storage]\nurl = "new"\n'],
  ["a file with no last line end", "a = 1.0 # one", 'a = 1.0 # one\n\n[storage]\nurl = "new"\n'],
  ["a value", "# 😀\n[storage]\n  url='old'  # ours\n", '# 😀\n[storage]\n  url="new"  # ours\n'],
  ["a quoted key", '["storage"]\n"url" = """\nold"""\n', '["storage"]\n"url" = "new"\n'],
  ["a table without it", "[storage] # ours\nx = 1\n[b]\nurl = 1", '[storage] # ours\nurl = "new"\nx = 1\n[b]\nurl = 1'],
  ["only a table below it", "[storage.classes]\n", '[storage.classes]\n\n[storage]\nurl = "new"\n'],
  ["a dotted key", 'storage.url = "old"\n', 'storage.url = "new"\n'],
  ["other dotted keys", "storage.classes.a = 1\n", 'storage.url = "new"\nstorage.classes.a = 1\n'],
  ["an inline table", 'storage = { url = "old" }', 'storage = { url = "new" }'],
  ["an inline table without it", "storage = { x = 1 }", 'storage = { url = "new", x = 1 }'],
  ["an empty inline table", "storage = {}", 'storage = { url = "new" }'],
  ["Windows text", "\uFEFF[storage]\r\n", '\uFEFF[storage]\r\nurl = "new"\r\n'],
  [
    "a look-alike",
    'a = """\n[storage]\n"""\nb = 2020-01-01\n',
    'a = """\n[storage]\n"""\nb = 2020-01-01\n\n[storage]\nurl = "new"\n',
  ],
])("sets [storage] url, and keeps every other byte, in %s", (_, before, after) => {
  expect(withStorageUrl(before, "new")).toBe(after)
})
