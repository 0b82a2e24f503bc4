import { describe, expect, it, onTestFinished } from "vitest"
import { SkippingClock } from "../../src/base/clock.ts"
import { type Engine, openEngine, type Runnable, type ScheduleHandle, workflow } from "../../src/index.ts"
import { eventually, latch } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

const MINUTE = 60_000
const clockAt = (time: string): SkippingClock => new SkippingClock(Date.parse(time))
const skipTo = (clock: SkippingClock, time: string | Date): void => clock.skip(new Date(time).getTime() - clock.now())

const working = async (store: string, clock: SkippingClock, ...workflows: Array<Runnable>): Promise<Engine> => {
  const engine = await openEngine({ store, clock, workflows })
  onTestFinished(() => engine.close())
  await engine.work({ graceMs: 0, leaseMs: 1e12 })
  return engine
}

/** A workflow that notes the time that each of its runs is for. */
const recorder = (name = "report", until?: Promise<void>) => {
  const times: Array<string> = []
  const flow = workflow(name).step("note", {}, async ({ vars }) => {
    times.push(vars["scheduled_at"]!.slice(0, 16))
    await until
  })
  return { times, flow }
}

/** Puts the clock forward until the schedule has dealt with its next firing. */
const reachNext = async (clock: SkippingClock, schedule: ScheduleHandle): Promise<void> => {
  const { next } = await schedule.status()
  skipTo(clock, next!)
  await eventually(async () => expect((await schedule.status()).next).not.toEqual(next))
}

const lastResult = async (engine: Engine, schedule: ScheduleHandle): Promise<unknown> =>
  engine.run((await schedule.status()).last!.runId).result()

describe.each(STORES)("schedules on $name", ({ fresh }) => {
  it("makes up once for the firings that a downtime covered, however many workers return", async () => {
    const [store, clock, { times, flow }] = [await fresh(), clockAt("2031-05-05T08:30Z"), recorder()]
    const first = await working(store, clock, flow)
    const hourly = await first.schedule(flow, { cron: "0 * * * *" })
    await reachNext(clock, hourly)
    await lastResult(first, hourly)
    await first.close()

    for (const [back, next] of [
      ["2031-05-05T10:02Z", "2031-05-05T11:00Z"],
      ["2031-08-01T17:40Z", "2031-08-01T18:00Z"],
    ] as const) {
      skipTo(clock, back)
      const engines = await Promise.all([1, 2].map(() => working(store, clock, flow)))
      const [again] = await Promise.all(engines.map((engine) => engine.schedule(flow, { cron: "0 * * * *" })))
      await eventually(async () => expect((await again!.status()).next).toEqual(new Date(next)))
      await lastResult(engines[0]!, again!)
      await Promise.all(engines.map((engine) => engine.close()))
    }
    expect(times).toEqual(["2031-05-05T09:00", "2031-05-05T10:00", "2031-08-01T17:00"])
  })

  it("fires once a local day across both clock changes, and keeps a half-hourly pace", async () => {
    const [clock, { times, flow }] = [clockAt("2031-01-01T00:00Z"), recorder()]
    const engine = await working(await fresh(), clock, flow)
    const firings = async (from: string, cron: string): Promise<Array<string>> => {
      skipTo(clock, from)
      const schedule = await engine.schedule(flow, { cron, timezone: "America/New_York" })
      for (let count = 0; count < 3; count++) {
        await reachNext(clock, schedule)
        await lastResult(engine, schedule)
      }
      await schedule.remove()
      return times.splice(0).map((time) => time.slice(5))
    }
    // The clocks go forward on 9 March 2031 and 14 March 2032, and back on 2 November 2031 and 7 November 2032.
    expect(await firings("2031-03-08T05:00Z", "30 2 * * *")).toEqual(["03-08T07:30", "03-09T07:00", "03-10T06:30"])
    expect(await firings("2031-11-01T04:00Z", "30 1 * * *")).toEqual(["11-01T05:30", "11-02T05:30", "11-03T06:30"])
    expect(await firings("2032-03-13T12:00Z", "30 19 * * *")).toEqual(["03-14T00:30", "03-14T23:30", "03-15T23:30"])
    expect(await firings("2032-11-07T05:10Z", "*/30 * * * *")).toEqual(["11-07T05:30", "11-07T06:00", "11-07T06:30"])
    expect(await firings("2033-03-13T06:10Z", "*/30 * * * *")).toEqual(["03-13T06:30", "03-13T07:00", "03-13T07:30"])
    expect(await firings("2033-11-06T05:20Z", "15,45 1,2 * * *")).toEqual(["11-06T05:45", "11-06T07:15", "11-06T07:45"])
    expect(await firings("2034-03-12T06:20Z", "15,45 1,2 * * *")).toEqual(["03-12T06:45", "03-12T07:00", "03-13T05:15"])
    expect(await firings("2034-11-05T04:20Z", "*/30 1 * * *")).toEqual(["11-05T05:00", "11-05T05:30", "11-06T06:00"])
  })

  it("skips the firings that a slow run covers, while other schedules stay on time", async () => {
    const [clock, done] = [clockAt("2031-05-05T08:00:01Z"), latch()]
    const [slow, eager] = [recorder("slow", done.opened), recorder("eager", done.opened)]
    const engine = await working(await fresh(), clock, slow.flow, eager.flow)
    const one = await engine.schedule(slow.flow, { cron: "* * * * *" })
    await engine.schedule(eager.flow, { cron: "* * * * *", overlap: true })
    for (let minute = 1; minute <= 5; minute++) {
      await reachNext(clock, one)
      await eventually(() => expect(eager.times).toHaveLength(minute))
    }
    await expect(one.trigger()).rejects.toThrow("has not ended")
    done.open()
    await lastResult(engine, one)
    await reachNext(clock, one)
    await lastResult(engine, one)
    expect(slow.times).toEqual(["2031-05-05T08:01", "2031-05-05T08:06"])
  })

  it("keeps its beat and its pause when it is declared again, and takes the new input", async () => {
    const clock = clockAt("2031-05-05T08:00Z")
    const echo = workflow("echo").step("say", {}, ({ input }) => input as string)
    const engine = await working(await fresh(), clock, echo)
    const schedule = await engine.schedule(echo, { name: "tick", every: "1h", input: "old" })
    const { next } = await schedule.status()
    clock.skip(20 * MINUTE)
    await engine.schedule(echo, { name: "tick", every: "1h", input: "new" })
    expect(await engine.schedules()).toMatchObject([{ name: "tick", workflow: "echo", everyMs: 60 * MINUTE, next }])
    await reachNext(clock, schedule)
    expect(await lastResult(engine, schedule)).toEqual({ say: "new" })
    expect((await schedule.status()).next).toEqual(new Date(next!.getTime() + 60 * MINUTE))

    await engine.scheduleNamed("tick").pause()
    await engine.schedule(echo, { name: "tick", every: "1h", input: "newer" })
    const paused = await schedule.status()
    expect(paused).toMatchObject({ paused: true, next: undefined })
    clock.skip(600 * MINUTE)
    await schedule.resume()
    const resumed = await schedule.status()
    expect([resumed.last, resumed.next!.getTime() > clock.now()]).toEqual([paused.last, true])
    expect(await engine.run(await schedule.trigger()).result()).toEqual({ say: "newer" })
    expect([await schedule.remove(), await schedule.remove(), await engine.schedules()]).toEqual([true, false, []])
    await expect(schedule.pause()).rejects.toThrow('No schedule is named "tick"')
  })
})

describe("a schedule's options", () => {
  const { flow } = recorder()

  it.each([
    [{ cron: "61 * * * *" }, /cron "61 \* \* \* \*" is not a cron expression/],
    [{ cron: "0 0 30 2 *" }, /would never fire/],
    [{ cron: "2031-01-01T00:00:00" }, /five fields/],
    [{ cron: "0 9 * * *", timezone: "Mars/Olympus" }, /timezone "Mars\/Olympus" is not a time zone/],
    [{ every: "5 minutes" }, /every must be a duration/],
    [{ every: 0 }, /every must be a duration/],
    [{}, /either cron or every/],
    [{ every: "1h", overlaps: true }, /Did you mean "overlap"/],
  ])("refuses %j and stores nothing", async (options, message) => {
    const engine = await working(":memory:", new SkippingClock(), flow)
    await expect(engine.schedule(flow, options as never)).rejects.toThrow(message)
    expect(await engine.schedules()).toEqual([])
  })

  it.each([
    ["5/15 * * * *", "2031-05-05T08:35Z"],
    ["15 40 * * * *", "2031-05-05T08:40:15Z"],
    ["0 0 1 jun-aug fri", "2031-06-01T00:00Z"],
    ["@daily", "2031-05-06T00:00Z"],
  ])("reads %s", async (cron, next) => {
    const engine = await working(":memory:", clockAt("2031-05-05T08:30Z"), flow)
    expect((await (await engine.schedule(flow, { cron })).status()).next).toEqual(new Date(next))
  })
})
