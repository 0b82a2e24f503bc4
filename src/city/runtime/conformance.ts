// `gc runtime conformance`: each numbered requirement of the protocol, on a session of its own.
import { type Handshake, isAbsent, outputOf, type Script } from "./protocol.ts"
import { ABSENT, demand, judge, shakeHands, tally, type Trial, type Verdict, withTrial } from "./trial.ts"

interface Requirement {
  readonly code: string
  readonly group: string
  readonly title: string
}

type Probe = (trial: Trial, declared: ReadonlyArray<string>) => Promise<Verdict | void>

const lifecycle = (number: number, title: string, probe: Probe): Requirement & { probe: Probe } => ({
  code: `RPP-LIFECYCLE-00${number}`,
  group: "lifecycle",
  title,
  probe,
})

const REQUIREMENTS: ReadonlyArray<Requirement & { probe: Probe }> = [
  lifecycle(1, "a started session is running", async ({ must, expectRunning }) => {
    await must("start")
    await expectRunning(true)
  }),
  lifecycle(2, "a running session cannot be started again", async ({ must, call, config }) => {
    await must("start")
    const { code } = await call("start", config())
    demand(code !== 0 && code !== 2, `the second start exited ${code}, not 1`)
  }),
  lifecycle(3, "a stopped session is not running", async ({ must, expectRunning }) => {
    await must("start")
    await must("stop")
    await expectRunning(false)
  }),
  lifecycle(4, "stopping a session that does not exist succeeds", ({ must }) => must("stop")),
  lifecycle(5, "a session that was never started is not running", ({ expectRunning }) => expectRunning(false)),
  {
    code: "RPP-CONN-001",
    group: "connection",
    title: "exec gives a command's output and exit code",
    probe: async ({ must, call }, declared) => {
      await must("start")
      const reply = await call("exec", "echo conforming")
      if (isAbsent(reply) && !declared.includes("proc.exec")) return ABSENT
      demand(outputOf(reply).includes("conforming"), "the command's output was lost")
      const { code } = await call("exec", "exit 7")
      return demand(code === 7, `exec exited ${code} for a command that exited 7`)
    },
  },
  {
    code: "RPP-PROVISION-001",
    group: "provision",
    title: "provision makes a place that exec can reach, with no agent running",
    probe: async ({ call, config, expectRunning }, declared) => {
      const reply = await call("provision", config())
      if (isAbsent(reply) && !declared.includes("proc.provision")) return ABSENT
      outputOf(reply)
      await expectRunning(false)
      return void outputOf(await call("exec", "true"))
    },
  },
]

export interface Conformance {
  readonly protocol: Handshake
  readonly results: ReadonlyArray<Requirement & Verdict>
  readonly summary: ReturnType<typeof tally>
}

export const conformanceOf = async (script: Script, signal: AbortSignal): Promise<Conformance> => {
  const { protocol, verdict } = await shakeHands(script)
  const results = [
    { code: "RPP-PROTOCOL-001", group: "protocol", title: "the handshake is valid or absent", ...verdict },
  ]
  for (const { probe, ...requirement } of REQUIREMENTS)
    results.push({
      ...requirement,
      ...(await judge(() => withTrial(script, { signal }, (trial) => probe(trial, protocol.capabilities)))),
    })
  return { protocol, results, summary: tally(results) }
}
