// OpenTelemetry spans and metrics. Only an engine that asks for them loads this, and with it the API.
import * as otel from "@opentelemetry/api"
import { recordThrown } from "../base/thrown.ts"
import { isClosed } from "../engine/bead.ts"
import type { Committer } from "../engine/ledger/committer.ts"
import { runState } from "../engine/read/summary.ts"
import type { Claim } from "../engine/worker/claim.ts"
import { type Handlers, positionOf } from "../engine/worker/handler.ts"
import { clip } from "../engine/worker/result.ts"
import type { Vars } from "../formula/plan.ts"
import { intercept } from "./adapt.ts"

const SCOPE = "gascity-ts"
const WORKFLOW = "gascity.workflow"
const OUTCOME = "gascity.outcome"
const RUN_ID = "gascity.run.id"
/** From 5 ms to 30 days. The SDK's own buckets are meant for milliseconds. */
const SECONDS = {
  unit: "s",
  advice: { explicitBucketBoundaries: [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 300, 3600, 86_400, 2_592_000] },
}

/** Not by the application's propagator, which may be absent, differ between processes, or add baggage to the store. */
const carrierOf = (span: otel.Span): Vars | undefined => {
  const context = span.spanContext()
  if (!otel.isSpanContextValid(context)) return undefined
  const tracestate = context.traceState?.serialize()
  const flags = context.traceFlags.toString(16).padStart(2, "0")
  return { traceparent: `00-${context.traceId}-${context.spanId}-${flags}`, ...(tracestate && { tracestate }) }
}

/** Never the active context, which in a worker is that of whichever caller last woke it. */
const parentIn = (carrier: Vars | undefined): otel.Context => {
  const [, traceId, spanId, flags] = carrier?.traceparent?.split("-") ?? []
  if (!traceId || !spanId || !flags) return otel.ROOT_CONTEXT
  const traceState = otel.createTraceState(carrier?.tracestate)
  const remote = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true }
  return otel.trace.setSpanContext(otel.ROOT_CONTEXT, remote)
}

const recordError = (span: otel.Span, thrown: unknown): void => {
  const { name, message, stack } = recordThrown(thrown, clip)
  span.recordException({ name, message, stack })
  span.setAttribute("error.type", name).setStatus({ code: otel.SpanStatusCode.ERROR, message })
}

const approves = (verdict: unknown): boolean => verdict === true || (verdict as { pass?: unknown })?.pass === true

export class Telemetry {
  private readonly tracer = otel.trace.getTracer(SCOPE)
  private readonly meter = otel.metrics.getMeter(SCOPE)
  private readonly steps = this.meter.createCounter("gascity.steps.finished", { unit: "{attempt}" })
  private readonly stepTime = this.meter.createHistogram("gascity.step.duration", SECONDS)

  /** Each start and end is in one commit of one process, so the sum over all processes counts it once. */
  countRuns(committer: Committer): void {
    const started = this.meter.createCounter("gascity.runs.started", { unit: "{run}" })
    const finished = this.meter.createCounter("gascity.runs.finished", { unit: "{run}" })
    const runTime = this.meter.createHistogram("gascity.run.duration", SECONDS)
    committer.listeners.add(({ at, runs, inserted, updated }) => {
      for (const { formula } of runs) started.add(1, { [WORKFLOW]: formula })
      for (const bead of [...inserted, ...updated.flatMap(({ before, after }) => (isClosed(before) ? [] : after))]) {
        if (bead.id !== bead.runId || !isClosed(bead)) continue
        const attributes = { [WORKFLOW]: bead.step!.name, [OUTCOME]: runState(bead) }
        finished.add(1, attributes)
        runTime.record(Math.max(0, at - bead.createdAt) / 1000, attributes)
      }
    })
  }

  /** `start` gives the run's id, and stores with the run the context that it is given. */
  starting<Id extends string | Promise<string>>(workflow: string, start: (trace: Vars | undefined) => Id): Id {
    const options = { kind: otel.SpanKind.PRODUCER, attributes: { [WORKFLOW]: workflow } }
    return this.tracer.startActiveSpan(`start ${workflow}`, options, (span) => {
      const stored = (id: string): void => span.setAttribute(RUN_ID, id).end()
      const refused = (error: unknown): void => {
        recordError(span, error)
        span.end()
      }
      try {
        const id = start(carrierOf(span))
        if (typeof id === "string") stored(id)
        else id.then(stored, refused)
        return id
      } catch (error) {
        refused(error)
        throw error
      }
    })
  }

  tracing(handlers: Handlers): Handlers {
    // `around` knows the claim and the handler knows the signal. One calls the other with no wait between.
    let calling: Claim
    return {
      ...intercept(handlers, ({ signal }, call) => this.attempt(calling, signal, call)),
      around(claim, call) {
        calling = claim
        return handlers.around ? handlers.around(claim, call) : call()
      },
    }
  }

  private async attempt(claim: Claim, signal: AbortSignal, call: () => unknown): Promise<unknown> {
    const { run, bead, round } = claim
    const [kind, step, began] = [round ? "check" : "step", bead.step.handler!, performance.now()]
    const { attempt, iteration } = positionOf(claim)
    const names = { [WORKFLOW]: run.formula, "gascity.step": step, "gascity.step.kind": kind }
    const attributes = { ...names, [RUN_ID]: run.id, "gascity.attempt": attempt, "gascity.iteration": iteration }
    const parent = parentIn(run.settings.trace)
    const options = { kind: otel.SpanKind.CONSUMER, attributes }
    const span = this.tracer.startSpan(`${kind} ${run.formula}.${step}`, options, parent)
    let ended = false
    const end = (outcome: string, ...thrown: ReadonlyArray<unknown>): void => {
      if (ended) return
      ended = true
      if (thrown.length > 0) recordError(span, thrown[0])
      span.setAttribute(OUTCOME, outcome).end()
      this.steps.add(1, { ...names, [OUTCOME]: outcome })
      this.stepTime.record((performance.now() - began) / 1000, { ...names, [OUTCOME]: outcome })
    }
    // A function may ignore its abort and never return.
    signal.addEventListener("abort", () =>
      (signal.reason as Error).name === "TimeoutError" ? end("timed_out", signal.reason) : end("aborted"),
    )
    try {
      const output = await otel.context.with(otel.trace.setSpan(parent, span), call)
      end(!round || approves(output) ? "passed" : "failed")
      return output
    } catch (error) {
      end("failed", error)
      throw error
    }
  }
}
