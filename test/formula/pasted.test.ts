import { join } from "node:path"
import { expect, it } from "vitest"
import { loadFormula } from "../../src/index.ts"
import { makeDirectory } from "../support/city.ts"

it.each([
  ['formula = "f"\rdescription = "x"\r', /f\.toml:1: .*lone carriage return/],
  ['```toml\nformula = "f"\n```\n', /f\.toml:1: .*Markdown fence/],
  ['formula = "f"\ndescription =\u00a0"x"\n', /f\.toml:2: .*no-break/],
  ["formula = \u201cf\u201d\n", /f\.toml:1: .*curly quotes/],
])("names what pasting has left in %j", async (text, message) => {
  await expect(loadFormula(join(makeDirectory({ "f.toml": text }).path, "f.toml"))).rejects.toThrow(message)
})
