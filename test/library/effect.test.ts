import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { expect, expectTypeOf, it, onTestFinished } from "vitest"
import { Engine, type GcError, layer, withServices, workflow } from "../../src/effect.ts"
import { type EngineOptions, HardFailure, workflow as plainWorkflow } from "../../src/index.ts"
import { openTestEngine } from "../../src/testing.ts"
import { latch } from "../support/engine.ts"

class Price extends Context.Tag("Price")<Price, number>() {}
class Limit extends Context.Tag("Limit")<Limit, number>() {}
class Declined extends Data.TaggedError("Declined")<{ readonly message: string }> {}

const store = ":memory:"
const quote = workflow<number>("quote").step("total", {}, ({ input }) => Effect.map(Price, (price) => price * input))
const order = workflow<number>("order")
  .child("quote", {}, quote, ({ input }) => input)
  .step("pay", { needs: ["quote"], gate: { type: "signal" } }, ({ outputs }) => outputs.quote.total)
  .check({ maxAttempts: 1 }, ({ output }) => Effect.map(Limit, (limit) => output <= limit))
  .map(
    "ship",
    { needs: ["pay"] },
    () => [1, 2],
    ({ item }) => Effect.succeed(`box ${item}`),
  )
const plain = plainWorkflow("plain").step("one", {}, () => 1)

it("gives steps, checks and children their services, and asks for them in its type", async () => {
  const live = layer({ store, workflows: [order, plain] })
  expectTypeOf(live).toEqualTypeOf<Layer.Layer<Engine, GcError, Price | Limit>>()
  expectTypeOf([order]).not.toExtend<EngineOptions["workflows"]>()
  const services = Layer.merge(Layer.succeed(Price, 7), Layer.succeed(Limit, 100))
  await Effect.gen(function* () {
    const run = yield* (yield* Engine).start(order, 3)
    yield* run.signal("pay")
    const events = [...(yield* Stream.runCollect(run.events()))]
    expect(events.at(-1)?.type).toBe("run.finished")
    const result = yield* run.result
    expectTypeOf(result.ship).toEqualTypeOf<Array<string>>()
    expect(result).toEqual({ quote: { total: 21 }, pay: 21, ship: ["box 1", "box 2"] })
    expect(yield* Effect.flip(run.signal("pay"))).toMatchObject({ _tag: "Refusal" })
  }).pipe(Effect.provide(Layer.provide(live, services)), Effect.runPromise)
})

it("brings a failure to the result, and does not retry a hard one", async () => {
  let calls = 0
  const flow = workflow<boolean>("fail").step("charge", { retry: { maxAttempts: 2, backoff: 1 } }, ({ input }) =>
    Effect.suspend(() => (calls++, Effect.fail(input ? new HardFailure("never") : new Declined({ message: "no" })))),
  )
  const causeOf = (hard: boolean): Effect.Effect<unknown, GcError, Engine> =>
    Engine.pipe(
      Effect.flatMap((engine) => engine.start(flow, hard)),
      Effect.flatMap((run) => run.result),
      Effect.catchTag("RunFailed", ({ cause }) => Effect.succeed(cause)),
    )
  const program = Effect.provide(Effect.all([causeOf(false), causeOf(true)]), layer({ store, workflows: [flow] }))
  expect(await Effect.runPromise(program)).toMatchObject([{ name: "Declined", message: "no" }, { message: "never" }])
  expect(calls).toBe(3)
})

it("interrupts a handler on a cancel and when the layer closes, and ends a stream that is waiting", async () => {
  const [begun, exits] = [[latch(), latch()], [] as Array<string>]
  const flow = workflow<number>("hang").step("wait", {}, ({ input }) =>
    Effect.gen(function* () {
      yield* Engine
      yield* Effect.addFinalizer((exit) => Effect.sync(() => exits.push(`${input} ${exit._tag}`)))
      begun[input]!.open()
      return yield* Effect.never
    }),
  )
  await Effect.gen(function* () {
    const engine = yield* Engine
    const [run] = [yield* engine.start(flow, 0), yield* engine.start(flow, 1)]
    yield* Effect.promise(() => Promise.all(begun.map(({ opened }) => opened)))
    yield* Effect.timeoutOption(Stream.runDrain(run.events()), 20)
    yield* run.cancel
    expect(yield* Effect.flip(run.result)).toMatchObject({ state: "canceled" })
  }).pipe(Effect.provide(layer({ store, workflows: [flow], worker: { graceMs: 0 } })), Effect.runPromise)
  expect(exits).toEqual(["0 Failure", "1 Failure"])
})

it("runs in the test engine", async () => {
  const flow = quote.sleep("rest", {}, "30d")
  const engine = await openTestEngine({
    workflows: Effect.runSync(Effect.provideService(withServices([flow]), Price, 2)),
  })
  onTestFinished(() => engine.close())
  expect(await (await engine.start(flow, 4)).result()).toEqual({ total: 8 })
})
