import { spawnSync } from "node:child_process"
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { copyOfPackage } from "./support/package.ts"

/** Each is a module of its own, padded so that an error has the line number that it has in the page. */
const blocksOf = (page: string): Array<string> =>
  [...page.matchAll(/^( *)```(?:ts|typescript)\b.*\n([^]*?)^\1```/gm)].map(
    ({ index, 2: code }) => `${"\n".repeat(page.slice(0, index).split("\n").length)}${code}\nexport {}\n`,
  )

it("type-checks every TypeScript block in the README and the docs against the built package", () => {
  const root = copyOfPackage()
  const pages = readdirSync(join(root, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []))
  const files = ["README.md", ...pages].flatMap((page) =>
    blocksOf(readFileSync(join(root, page), "utf8")).map((code, index) => {
      writeFileSync(join(root, `${page}.${index}.ts`), code)
      return `${page}.${index}.ts`
    }),
  )
  expect(files).toContain("README.md.0.ts")

  // Not named .d.ts, whose mistakes skipLibCheck would hide.
  copyFileSync(new URL("fixtures/docs-app.ts", import.meta.url), join(root, "app.ts"))
  writeFileSync(join(root, "wrong.ts"), '// @ts-expect-error Shows that the types were found.\nworkflow("a").stpe()\n')
  const compilerOptions = { strict: true, target: "es2023", module: "nodenext", types: ["node"], skipLibCheck: true }
  writeFileSync(
    join(root, "tsconfig.json"),
    JSON.stringify({ compilerOptions, files: ["app.ts", "wrong.ts", ...files] }),
  )
  const tsc = join(root, "node_modules/typescript/bin/tsc")
  const { stdout, stderr, status } = spawnSync(process.execPath, [tsc, "--noEmit"], { cwd: root, encoding: "utf8" })
  expect(stdout + stderr).toBe("")
  expect(status).toBe(0)
})
