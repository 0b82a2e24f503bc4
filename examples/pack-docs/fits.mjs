#!/usr/bin/env node
// The check of the "pack" step. Exit 0 passes; what it prints otherwise goes to the next iteration.
import fs from "node:fs"

const percent = Math.ceil((100 * fs.statSync("out/draft").size) / Number(fs.readFileSync("out/original-size", "utf8")))
if (percent > Number(process.env.GC_VAR_BUDGET)) {
  console.error(`The archive is ${percent}% of the original size, over the budget of ${process.env.GC_VAR_BUDGET}%.`)
  process.exitCode = 1
}
