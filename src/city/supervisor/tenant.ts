// One city as the supervisor keeps it: its thread, its trouble and its next try.
import { Refusal, StoreError, messageOf } from "../../base/errors.ts"
import { backoff } from "../../queue/backoff.ts"
import type { Variables } from "./environment.ts"
import type { CityState, Reloaded } from "./protocol.ts"
import type { Registration } from "./registry.ts"
import type { CityThread } from "./thread.ts"

/** A store comes back by itself. Anything else waits for a person, who can ask for a try at once. */
const RETRY = { store: { initialMs: 1000, maxMs: 30_000 }, other: { initialMs: 5000, maxMs: 300_000 } }
/** A city that crashes after running for this long starts its count afresh. */
const STEADY_MS = 60_000

export interface Landlord {
  /** Without variables of its own, a city gets the supervisor's. */
  readonly open: (path: string, env: Variables | undefined, log: (message: string) => void) => CityThread
  readonly log: (message: string) => void
}

export class Tenant {
  name: string
  readonly path: string
  /** Those of the command that started it. */
  env: Variables | undefined
  readonly #landlord: Landlord
  #thread: CityThread | undefined
  #now: Omit<CityState, keyof Registration> | undefined
  #failures = 0
  #timer: NodeJS.Timeout | undefined
  #last: Promise<unknown> = Promise.resolve()

  constructor({ name, path }: Registration, env: Variables | undefined, landlord: Landlord) {
    this.name = name
    this.path = path
    this.env = env
    this.#landlord = landlord
  }

  /** Nothing for a city that has been stopped. */
  get state(): CityState | undefined {
    return this.#now && { name: this.name, path: this.path, ...this.#now }
  }

  /** A running city keeps its variables, unless it had only the supervisor's or is to restart. */
  start(env: Variables | undefined, restart: boolean): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#thread && !restart && (this.env || !env)) return
      if (restart) await this.#stop(undefined)
      else await this.#leave()
      this.env = env ?? this.env
      this.#failures = 0
      await this.#open()
    })
  }

  reload(soft: boolean): Promise<Reloaded> {
    return this.#inOrder(async () => {
      if (!this.#now) throw new Refusal("closed", "the city has been stopped")
      if (!this.#thread) return this.#open().then(() => ({ outcome: "applied" }))
      try {
        const reloaded = (await this.#thread.tell({ kind: "reload", soft })) as Reloaded
        if (reloaded.outcome === "applied") this.#log(`reloaded at revision ${reloaded.revision}`)
        return reloaded
      } catch (error) {
        this.#log(`reload refused: ${messageOf(error)}`)
        throw error
      }
    })
  }

  /** Ends its sessions too. False if it was not running, and so could not. */
  stop(graceMs: number | undefined): Promise<boolean> {
    return this.#inOrder(() => this.#stop(graceMs).finally(() => (this.env = undefined)))
  }

  leave(): Promise<void> {
    return this.#inOrder(() => this.#leave())
  }

  #inOrder<A>(body: () => Promise<A>): Promise<A> {
    const result = this.#last.then(body)
    this.#last = result.catch(() => {})
    return result
  }

  #log(message: string): void {
    this.#landlord.log(`${this.name}: ${message}`)
  }

  async #open(): Promise<void> {
    clearTimeout(this.#timer)
    const before = this.#now?.error
    this.#now = { state: "starting", error: before }
    let thread: CityThread | undefined
    try {
      thread = this.#landlord.open(this.path, this.env, (message) => this.#log(message))
      await thread.started
    } catch (error) {
      await thread?.leave()
      this.#fail(error, before)
      throw error
    }
    const since = Date.now()
    this.#thread = thread
    this.#now = { state: "running" }
    this.#log(`serving ${this.path}`)
    void thread.ended.then((error) => {
      if (this.#thread !== thread) return
      this.#thread = undefined
      if (Date.now() - since > STEADY_MS) this.#failures = 0
      this.#fail(error, undefined)
    })
  }

  #fail(error: unknown, before: string | undefined): void {
    const waitMs = backoff(error instanceof StoreError ? RETRY.store : RETRY.other, ++this.#failures, this.path)
    const failed = { state: "failed", error: messageOf(error), retryAt: Date.now() + waitMs } as const
    if (failed.error !== before) this.#log(`cannot be served, and will be tried again: ${failed.error}`)
    this.#now = failed
    const retry = async (): Promise<void> => (this.#now === failed ? this.#open() : undefined)
    this.#timer = setTimeout(() => void this.#inOrder(retry).catch(() => {}), waitMs)
  }

  async #stop(graceMs: number | undefined): Promise<boolean> {
    const thread = this.#thread
    try {
      if (!thread) return false
      this.#now = { state: "stopping" }
      await thread.tell({ kind: "stop", graceMs })
      this.#log("stopped, with its sessions")
      return true
    } finally {
      await this.#leave()
    }
  }

  async #leave(): Promise<void> {
    const thread = this.#thread
    this.#thread = undefined
    clearTimeout(this.#timer)
    await thread?.leave()
    this.#now = undefined
  }
}
