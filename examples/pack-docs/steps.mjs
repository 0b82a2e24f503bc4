// The steps of pack-docs.toml. What a step prints as JSON is its output; GC_OUTPUTS names a file with its needs'.
import { createHash } from "node:crypto"
import fs from "node:fs"
import path from "node:path"
import { brotliCompressSync, gzipSync } from "node:zlib"

const [step = "", argument = ""] = process.argv.slice(2)
/** @type {{ "list-fanout": Array<{ file: string }>, pack: { name: string, bytes: number } }} */
const outputs = JSON.parse(fs.readFileSync(process.env.GC_OUTPUTS ?? "", "utf8"))

const FORMATS = /** @type {const} */ ([
  { suffix: "", compress: (/** @type {Buffer} */ data) => data },
  { suffix: ".gz", compress: gzipSync },
  { suffix: ".br", compress: brotliCompressSync },
])

/** @type {Record<string, () => object>} */
const steps = {
  list: () => ({
    files: fs.readdirSync(argument).flatMap((name) => (name.endsWith(".md") ? path.join(argument, name) : [])),
  }),

  measure() {
    const data = fs.readFileSync(argument)
    return { file: argument, bytes: data.length, sha256: createHash("sha256").update(data).digest("hex") }
  },

  pack() {
    const files = outputs["list-fanout"]
    const archive = Buffer.from(JSON.stringify(files.map((it) => ({ ...it, text: fs.readFileSync(it.file, "utf8") }))))
    const { suffix, compress } = FORMATS[Number(process.env.GC_ITERATION) - 1] ?? FORMATS[2]
    const packed = compress(archive)
    fs.mkdirSync("out", { recursive: true })
    fs.writeFileSync("out/draft", packed)
    fs.writeFileSync("out/original-size", String(archive.length))
    return { name: `docs.json${suffix}`, bytes: packed.length, because: process.env.GC_FEEDBACK }
  },

  publish() {
    if (process.env.GC_ATTEMPT === "1") {
      console.error("Pretending that the network is down")
      process.exit(1)
    }
    const archive = path.resolve("out", outputs.pack.name)
    fs.copyFileSync("out/draft", archive)
    return { archive, bytes: outputs.pack.bytes }
  },
}

console.log(JSON.stringify(steps[step]?.()))
