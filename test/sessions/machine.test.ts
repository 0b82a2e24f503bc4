import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { NO_CENSUS } from "../../src/city/sessions/census.ts"
import { decide } from "../../src/city/sessions/machine.ts"
import type { Session } from "../../src/city/sessions/record.ts"
import type { Policy, Rules } from "../../src/city/sessions/rules.ts"
import { vacancy } from "../../src/city/sessions/seats.ts"
import { staff } from "../../src/city/sessions/staffing.ts"
import type { Facts, Sight } from "../../src/city/sessions/turn.ts"

const NOW = 100_000_000
const SEEDED = { seed: 6, numRuns: 2000 }

const policy = (address: string, more: Partial<Policy> = {}): Policy => ({
  address,
  rig: undefined,
  named: [],
  seat: (slot) => ({ template: address, origin: "pool", alias: `${address}-${slot}`, name: `${address}-${slot}` }),
  min: 0,
  max: Infinity,
  suspension: undefined,
  absence: undefined,
  fingerprint: "now",
  dependsOn: [],
  oneShot: false,
  resumes: true,
  idleTimeoutMs: Infinity,
  sleepAfterMs: Infinity,
  maxAgeMs: 3_600_000,
  jitterMs: 0,
  drainMs: 300_000,
  deadlineMs: Infinity,
  deadlineGraceMs: 300_000,
  ...more,
})

const rules = (policies: ReadonlyArray<Policy>, limit = Infinity): Rules => ({
  agents: new Map(policies.map((one) => [one.address, one])),
  limits: new Map([["", limit]]),
  maxRestarts: 5,
  windowMs: 3_600_000,
  startsAtOnce: 1000,
  startupMs: 60_000,
  stallMs: Infinity,
  claimStallMs: Infinity,
  chatIdleMs: Infinity,
  chatGraceMs: 0,
  shutdownMs: 5000,
  patrolMs: 30_000,
  probesAtOnce: 8,
})

const LIFE = { host: "here", runtime: { kind: "subprocess", directory: "" }, incarnation: "1", claims: 0 } as const

const past = fc.constantFrom(0, 500, 20_000, 400_000, 9_000_000).map((ago) => NOW - ago)
const maybe = <A>(arbitrary: fc.Arbitrary<A>) => fc.option(arbitrary, { nil: undefined, freq: 2 })
const beads = fc.subarray(["a", "b"])
const reading = fc.constantFrom({ kind: "ready" }, { kind: "busy" }, { kind: "unknown" }, {
  kind: "blocked",
  reason: "trust",
} as const)
const sight = fc.oneof(
  fc.record({ state: fc.constant("running"), at: past, activeAt: past, reading }),
  fc.record({ state: fc.constant("unknown"), at: past, reason: fc.constant("no answer") }),
) as fc.Arbitrary<Sight>

/** A pool's session whose process has not been seen to end, and that nobody has asked to go. */
const situation = fc
  .record({
    startedAt: past,
    readyAt: maybe(past),
    fingerprint: fc.constantFrom("now", "old"),
    drain: maybe(fc.record({ cause: fc.constantFrom("config", "age" as const), since: past })),
    blocked: maybe(fc.record({ reason: fc.constant("trust"), since: past })),
    unknown: maybe(fc.constant("no answer")),
    inbox: fc.array(
      fc.record({ id: fc.constant("n"), mode: fc.constantFrom("queue", "wait-idle", "immediate" as const), at: past }),
      { maxLength: 2 },
    ),
    duty: fc.record({ claimed: beads, offered: beads, waiting: beads, kept: fc.boolean() }),
    sight: maybe(sight),
    crowded: fc.boolean(),
  })
  .map(({ inbox, duty, sight: seen, crowded, ...life }) => {
    const worker = policy("worker")
    const session = { ...vacancy(worker.seat!(1)), id: "s", inbox, life: { ...LIFE, ...life } } as Session
    const notes = { stirredAt: 0, ...(seen && { sight: seen }) }
    const facts: Facts = { now: NOW, rules: rules([worker]), policy: worker, duty, notes, crowded, readyMs: 3000 }
    return { session, facts, ...decide(session, facts) }
  })

describe("the state machine", () => {
  it("never ends a session that holds a claim or is owed a message, or on the word of a runtime that does not answer", () =>
    fc.assert(
      fc.property(situation, ({ session, facts, move }) => {
        const isOwed =
          !session.life!.blocked &&
          session.life!.readyAt !== undefined &&
          session.inbox.some(({ mode }) => mode !== "queue")
        if (facts.duty.claimed.length > 0 || isOwed || facts.notes.sight?.state === "unknown")
          expect(move?.kind).not.toBe("end")
      }),
      SEEDED,
    ))

  it("types only just after a look that showed no dialog", () =>
    fc.assert(
      fc.property(situation, ({ facts: { notes }, move }) => {
        if (move?.kind !== "deliver" && move?.kind !== "remind" && move?.kind !== "greet") return
        expect(notes.sight).toMatchObject({ state: "running", reading: { kind: expect.not.stringMatching("blocked") } })
        expect(NOW - notes.sight!.at).toBeLessThan(1000)
      }),
      SEEDED,
    ))

  it("has nothing to do before the time that it names", () =>
    fc.assert(
      fc.property(situation, ({ session, facts, move, until }) => {
        if (move) return
        expect(until).toBeGreaterThan(NOW)
        expect(decide(session, { ...facts, now: Math.min(until - 1, 100 * NOW) }).move).toBeUndefined()
      }),
      SEEDED,
    ))
})

describe("staffing", () => {
  const pool = fc.record({ min: fc.nat(2), room: fc.nat(25), running: fc.nat(4), waiting: fc.nat(30) })

  it("starts as many sessions as work and limits allow, each in a seat of its own", () =>
    fc.assert(
      fc.property(fc.array(pool, { maxLength: 4 }), fc.nat(40), (pools, limit) => {
        const policies = pools.map(({ min, room }, at) => policy(`p${at}`, { min, max: min + room }))
        const sessions = pools.flatMap(({ running }, at) =>
          Array.from({ length: Math.min(running, policies[at]!.max) }, (_, n) => ({
            ...vacancy(policies[at]!.seat!(n + 1)),
            id: `s${at}-${n}`,
            life: { ...LIFE, startedAt: 0, fingerprint: "now" },
          })),
        )
        const shared = new Map(
          pools.map(({ waiting }, at) => [`p${at}`, Array.from({ length: waiting }, (_, n) => `b${at}-${n}`)]),
        )
        const demand = { shared, ready: new Map(), claimed: new Map() }
        const { starts } = staff(rules(policies, limit), { ...NO_CENSUS, sessions }, demand, "here", NOW)
        const lacking = pools.map(({ min, waiting }, at) => {
          const { address, max } = policies[at]!
          return Math.max(
            Math.min(Math.max(min, waiting), max) - sessions.filter(({ template }) => template === address).length,
            0,
          )
        })
        expect(starts).toHaveLength(
          Math.min(
            lacking.reduce((a, b) => a + b, 0),
            Math.max(limit - sessions.length, 0),
          ),
        )
        const aliases = [...sessions, ...starts.map(({ session }) => session)].map(({ alias }) => alias)
        expect(new Set(aliases).size).toBe(aliases.length)
      }),
      { ...SEEDED, numRuns: 300 },
    ))
})
