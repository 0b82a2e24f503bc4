// `gc runtime conformance --env`: what a runtime's handshake promises that a session will find around it.
import { once } from "node:events"
import { mkdir, readFile, writeFile } from "node:fs/promises"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import { quoted } from "./program.ts"
import { outputOf, type Script } from "./protocol.ts"
import { demand, judge, skip, type Trial, type Verdict, withTrial } from "./trial.ts"

const start = async ({ call, config, name }: Trial, env: Readonly<Record<string, string>> = {}): Promise<void> =>
  void outputOf(await call("start", config({ GC_SESSION: name, ...env })))

const inside = async ({ call }: Trial, command: string): Promise<string> =>
  outputOf({ ...(await call("exec", command)), operation: `exec of "${command}"` })

const PROMISES: Readonly<Record<string, readonly [string, (trial: Trial, script: Script) => Promise<void>]>> = {
  "env.workspace": [
    "the work directory's files are in the session",
    async (trial) => {
      await writeFile(join(trial.directory, "marker"), trial.name)
      await start(trial)
      demand((await inside(trial, "cat marker")) === trial.name, "a file arrived changed")
    },
  ],
  "env.tooling": [
    "gc, bd and git run in the session",
    async (trial) => {
      await start(trial)
      for (const tool of ["gc", "bd", "git"]) await inside(trial, `${tool} version`)
    },
  ],
  "env.identity": [
    "the session has its variables and a user",
    async (trial) => {
      await start(trial)
      demand((await inside(trial, "printenv GC_SESSION")) === trial.name, "GC_SESSION is not what start was given")
      demand((await inside(trial, "id -u")) !== "", "id -u printed nothing")
    },
  ],
  "env.ledger": [
    "bd works in the session, given GC_BEADS_API",
    async (trial) => {
      const ledger = createServer(({ url }, response) =>
        response.writeHead(url?.startsWith("/v0/beads/ready") ? 200 : 404).end('{"ready":[]}'),
      )
      await once(ledger.listen(0, "127.0.0.1"), "listening")
      try {
        await start(trial, { GC_BEADS_API: `http://127.0.0.1:${(ledger.address() as AddressInfo).port}` })
        await inside(trial, "bd ready")
      } finally {
        ledger.close().closeAllConnections()
      }
    },
  ],
  "env.transcripts": [
    "transcripts are copied out when the session stops",
    async (trial, script) => {
      const [from, to] = [join(trial.directory, "from"), join(trial.directory, "to")]
      for (const directory of [from, to]) await mkdir(directory)
      const env = { GC_TRANSCRIPTS_SRC: from, GC_TRANSCRIPTS_DEST: to }
      const plant = `mkdir -p ${quoted(from)} && printf %s ${trial.name} > ${quoted(from)}/transcript.jsonl`
      for (const [operation, input] of [
        ["start", trial.config(env)],
        ["exec", plant],
        ["stop", ""],
      ] as const)
        outputOf(await script([operation, trial.name], { input, env }))
      const copy = await readFile(join(to, "transcript.jsonl"), "utf8").catch(() => "")
      demand(copy.trim() === trial.name, "the transcript did not reach GC_TRANSCRIPTS_DEST")
    },
  ],
}

type Result = Verdict & { readonly code: string; readonly title: string; readonly declared: boolean }

export const capabilitiesOf = async (
  script: Script,
  capabilities: ReadonlyArray<string>,
  signal: AbortSignal,
): Promise<Array<Result>> => {
  const results: Array<Result> = []
  for (const [code, [title, probe]] of Object.entries(PROMISES)) {
    const declared = capabilities.includes(code)
    const verdict = declared
      ? await judge(() => withTrial(script, { signal }, (trial) => probe(trial, script)))
      : skip("not declared")
    results.push({ code, title, declared, ...verdict })
  }
  return results
}
