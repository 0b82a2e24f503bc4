import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { context, defaultTextMapGetter, metrics, SpanStatusCode, trace } from "@opentelemetry/api"
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks"
import { W3CTraceContextPropagator } from "@opentelemetry/core"
import * as sdk from "@opentelemetry/sdk-metrics"
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base"
import { beforeEach, expect, inject, it, onTestFinished } from "vitest"
import { type Engine, type EngineOptions, type Logger, openEngine, workflow } from "../../src/index.ts"
import { aborted } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

const spans = new InMemorySpanExporter()
const points = new sdk.InMemoryMetricExporter(sdk.AggregationTemporality.DELTA)
const reader = new sdk.PeriodicExportingMetricReader({ exporter: points })
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }))
metrics.setGlobalMeterProvider(new sdk.MeterProvider({ readers: [reader] }))
const tracer = trace.getTracer("app")

beforeEach(async () => {
  await reader.forceFlush()
  spans.reset()
  points.reset()
})

const open = async (options: Partial<EngineOptions>): Promise<Engine> => {
  const engine = await openEngine({ store: ":memory:", ...options })
  onTestFinished(() => engine.close())
  if (options.workflows) await engine.work()
  return engine
}

const measured = async (name: string): Promise<Array<string>> => {
  await reader.forceFlush()
  const all = points.getMetrics().flatMap(({ scopeMetrics }) => scopeMetrics.flatMap((scope) => scope.metrics))
  return all
    .filter(({ descriptor }) => descriptor.name === name)
    .flatMap(({ dataPoints }) => dataPoints as Array<sdk.DataPoint<number | sdk.Histogram>>)
    .map(({ attributes, value }) =>
      [...Object.values(attributes), typeof value === "number" ? value : value.count].join(" "),
    )
    .sort()
}

const inner = workflow("inner").step("query", {}, () => tracer.startSpan("select").end())
const outer = workflow<string>("outer")
  .step("charge", { retry: { maxAttempts: 2, backoff: 1 } }, ({ attempt, input }) => {
    if (attempt === 1) throw new TypeError("declined")
    return input
  })
  .child("nested", { needs: ["charge"] }, inner, () => null)
  .step("write", { needs: ["nested"] }, () => "text")
  .check({ maxAttempts: 2 }, ({ iteration }) => iteration === 2)

it("traces and counts a run from its starter through another engine's worker", async () => {
  const store = await STORES[0]!.fresh()
  const client = await open({ store, telemetry: true })
  const run = await tracer.startActiveSpan("request", (span) => client.start(outer, "secret").finally(() => span.end()))
  await (await open({ store, telemetry: true, workflows: [outer] })).run(run.id).result()

  const all = spans.getFinishedSpans()
  const nameOf = (id?: string): string | undefined => all.find((span) => span.spanContext().spanId === id)?.name
  expect(Object.fromEntries(all.map((span) => [span.name, nameOf(span.parentSpanContext?.spanId)]))).toEqual({
    "start outer": "request",
    "step outer.charge": "start outer",
    "step outer.nested": "start outer",
    "step outer.write": "start outer",
    "check outer.write": "start outer",
    "step inner.query": "start outer",
    select: "step inner.query",
  })
  expect(all.find(({ name }) => name === "step outer.charge")).toMatchObject({
    status: { code: SpanStatusCode.ERROR, message: "declined" },
    attributes: { "gascity.run.id": run.id, "gascity.attempt": 1 },
    events: [{ attributes: { "exception.type": "TypeError" } }],
  })
  expect(JSON.stringify(all.map(({ attributes }) => attributes))).not.toContain("secret")
  expect(await measured("gascity.runs.started")).toEqual(["inner 1", "outer 1"])
  for (const name of ["gascity.runs.finished", "gascity.run.duration"])
    expect(await measured(name)).toEqual(["inner passed 1", "outer passed 1"])
  for (const name of ["gascity.steps.finished", "gascity.step.duration"])
    expect(await measured(name)).toEqual([
      "inner query step passed 1",
      "outer charge step failed 1",
      "outer charge step passed 1",
      "outer nested step passed 1",
      "outer write check failed 1",
      "outer write check passed 1",
      "outer write step passed 2",
    ])
})

it("carries an incoming trace's state and sampling decision to the steps", async () => {
  const engine = await open({ telemetry: true, workflows: [inner] })
  for (const flags of ["00", "01"]) {
    const headers = { traceparent: `00-${flags.repeat(15)}ab-${"c".repeat(16)}-${flags}`, tracestate: "vendor=1" }
    const incoming = new W3CTraceContextPropagator().extract(context.active(), headers, defaultTextMapGetter)
    await (await context.with(incoming, () => engine.start(inner))).result()
  }
  const steps = spans.getFinishedSpans().filter(({ name }) => name === "step inner.query")
  expect(steps.map((span) => [span.spanContext().traceId, span.spanContext().traceState?.serialize()])).toEqual([
    [`${"01".repeat(15)}ab`, "vendor=1"],
  ])
})

it("records a timeout and a refused start", async () => {
  const flow = workflow("slow").step("hang", { timeout: 5 }, ({ signal }) => aborted(signal))
  const engine = await open({ telemetry: true, workflows: [flow] })
  await expect((await engine.start(flow)).result()).rejects.toThrow("timed out")
  await expect(engine.start(flow, null, { priority: 9 })).rejects.toThrow("Priority")
  expect(spans.getFinishedSpans().map(({ status }) => status.code === SpanStatusCode.ERROR)).toEqual([
    false,
    true,
    true,
  ])
  expect(await measured("gascity.steps.finished")).toEqual(["slow hang step timed_out 1"])
  expect(await measured("gascity.runs.finished")).toEqual(["slow failed 1"])
})

it("warns through a logger's own method, and survives one that fails", async () => {
  class Chained {
    readonly lines: Array<unknown> = []
    warn(message: string, ...meta: Array<unknown>): this
    warn(fields: object): this
    warn(first: unknown): this {
      this.lines.push(first)
      return this
    }
  }
  const chained = new Chained()
  const throwing = (): never => {
    throw new Error("broken")
  }
  const rejecting: { warn(message: string): unknown } = { warn: async () => throwing() }
  const quietConsole: typeof console = { ...console, warn: (line) => void chained.warn(String(line)) }
  for (const logger of [chained, quietConsole, { warn: throwing }, rejecting] satisfies Array<Logger>) {
    const run = await (await open({ workflows: [], logger })).start(inner)
    expect((await run.status()).state).toBe("running")
  }
  expect(chained.lines).toEqual([expect.stringContaining("not among"), expect.stringContaining("not among")])
  await expect(open({ logger: {} as Logger })).rejects.toThrow("warn method")
})

it("writes nothing to standard output, and loads no OpenTelemetry unasked", () => {
  const program = `
    import { createRequire } from "node:module"
    import { openEngine, workflow } from "${pathToFileURL(join(inject("build"), "lib/index.js")).href}"
    const flow = workflow("noisy").step("a", { retry: { maxAttempts: 2, backoff: 1 } }, ({ log }) => {
      log("hello")
      throw new Error("no")
    })
    const loaded = () => Object.keys(createRequire(process.cwd() + "/").cache).some((file) => file.includes("opentelemetry"))
    for (const telemetry of [false, true]) {
      const engine = await openEngine({ store: ":memory:", workflows: [flow], telemetry })
      await engine.work()
      await (await engine.start(flow)).result().catch(() => {})
      await engine.start(workflow("other").step("a", {}, () => {}))
      await engine.close()
      console.error("loaded", loaded())
    }`
  const ran = spawnSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" })
  expect(ran).toMatchObject({ status: 0, stdout: "" })
  expect(ran.stderr).toMatch(/gascity: "other".*\nloaded false\n.*\nloaded true/)
})
