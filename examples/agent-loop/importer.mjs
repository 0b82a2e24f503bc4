// The default agent, which needs no account. It can do one thing: import a name that the feedback says is missing.
import * as fs from "node:fs"
import * as os from "node:os"
import * as path from "node:path"
import { text } from "node:stream/consumers"

const [feedback = "", source = ""] = (await text(process.stdin)).split("\n--- script ---\n")
const missing = /ReferenceError: (\w+) is not defined/.exec(feedback)?.[1]
const home = missing && Object.entries({ fs, os, path }).find(([, module]) => missing in module)?.[0]
process.stdout.write(home ? `import { ${missing} } from "node:${home}"\n${source}` : source)
