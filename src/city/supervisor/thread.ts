// Each city is served by a thread of its own. That gives it its own `process.env`, which steps, orders and agents
// inherit, and keeps its crashes and its slow moments from the other cities.
import { Worker } from "node:worker_threads"
import { Refusal, messageOf } from "../../base/errors.ts"
import { redact, secretsIn } from "../../base/secrets.ts"
import type { Variables } from "./environment.ts"
import { type Order, type Reply, type Report, failureOf, valueOf } from "./protocol.ts"

/** Running steps get 10 s. */
const LEAVE_MS = 20_000

export class CityThread {
  /** Rejects if the city cannot be served. */
  readonly started: Promise<unknown>
  /** Gives why. */
  readonly ended: Promise<Error>
  readonly #worker: Worker
  readonly #waiting: Array<(reply: Reply) => void> = []

  /** `program` is gc's own script. */
  constructor(program: string, path: string, env: Variables, log: (message: string) => void) {
    this.#worker = new Worker(program, {
      argv: ["supervisor", "city", path],
      env,
      // Else its end would close descriptors that it gave to sockets, whose numbers other cities may be using by then.
      trackUnmanagedFds: false,
      // An idle city would otherwise keep the room that its busiest moment needed.
      resourceLimits: { maxYoungGenerationSizeMb: 8 },
    })
    this.#worker.on("message", (report: Report) =>
      "log" in report ? log(report.log) : this.#waiting.shift()?.(report),
    )
    this.ended = new Promise((resolve) => {
      let why = "its thread ended"
      this.#worker.on("error", (error) => (why = `it crashed: ${redact(messageOf(error), secretsIn(env))}`))
      this.#worker.on("exit", () => resolve(new Refusal("closed", why)))
    })
    this.started = this.#answer()
  }

  async #answer(): Promise<unknown> {
    const answered = new Promise<Reply>((resolve) => this.#waiting.push(resolve))
    return valueOf(await Promise.race([answered, this.ended.then((error) => ({ failure: failureOf(error) }))]))
  }

  tell(order: Order): Promise<unknown> {
    this.#worker.postMessage(order)
    return this.#answer()
  }

  /** Its sessions run on. */
  async leave(): Promise<void> {
    this.#worker.postMessage({ kind: "leave" } satisfies Order)
    const timer = setTimeout(() => void this.#worker.terminate(), LEAVE_MS)
    await this.ended
    clearTimeout(timer)
  }
}
