// Rings alarms when they fall due. It holds one timer, for the soonest, however many runs are asleep.
// Every worker has one. If two ring the same alarm, the second finds nothing left to do.
import { messageOf, StoreError } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import { backoff } from "../../queue/backoff.ts"
import { ALARM_TASK, type QueueService } from "../../queue/queue.ts"
import { ring } from "../flow/alarm.ts"
import type { LedgerService } from "../ledger.ts"
import { alarmedBead } from "../ledger/changes.ts"
import type { Changes } from "../store.ts"

/** Most looks find nothing due, but schedules often fall due together. */
const [FIRST_PAGE, PAGE] = [32, 256]
/** Other processes' commits may have set alarms. However many there are, they cause one look in this time. */
const LOOK_MS = 15
const TROUBLE_BACKOFF = { initialMs: 50, maxMs: 2000 }

/** Rings the alarms that are due, and gives how many it rang and the time of the next. */
export const ringDue = async (
  { committer }: LedgerService,
  queue: QueueService,
  actor: string,
  family?: string,
): Promise<{ readonly rung: number; readonly nextAt: number | undefined }> => {
  const troubles = new Map<string, unknown>()
  for (let [rung, limit] = [0, FIRST_PAGE]; ; limit = PAGE) {
    const alarms = (await queue.alarms(limit + troubles.size, family)).filter(({ subject }) => !troubles.has(subject))
    const now = committer.clock.now()
    const due = alarms.filter(({ runAt }) => runAt <= now)
    // One alarm that cannot be rung must not hold up the others.
    if (due.length === 0 && troubles.size > 0) throw [...troubles.values()][0]
    if (due.length === 0) return { rung, nextAt: alarms[0]?.runAt }
    const rings = due.map((job) =>
      committer
        .submit(actor, (draft) => ring(draft, alarmedBead(job)), job.family)
        .then(
          (rang) => (rung += Number(rang)),
          (error: unknown) => troubles.set(job.subject, error),
        ),
    )
    await Promise.all(rings)
    const outage = [...troubles.values()].find((error) => error instanceof StoreError)
    if (outage) throw outage
  }
}

export class Timekeeper {
  private readonly ledger: LedgerService
  private readonly look: () => ReturnType<typeof ringDue>
  private readonly logger: Logger
  private wakeAt = Infinity
  private cancelWake: (() => void) | undefined
  private unwatch: (() => void) | undefined
  private ringing: Promise<void> | undefined
  private again = false
  private failures = 0

  private constructor(ledger: LedgerService, look: Timekeeper["look"], logger: Logger) {
    this.ledger = ledger
    this.look = look
    this.logger = logger
  }

  static async start(
    ledger: LedgerService,
    queue: QueueService,
    options: { readonly actor: string; readonly family: string | undefined; readonly logger: Logger },
  ): Promise<Timekeeper> {
    const keeper = new Timekeeper(ledger, () => ringDue(ledger, queue, options.actor, options.family), options.logger)
    keeper.unwatch = await ledger.watch.add({
      foreign: () => keeper.wakeBy(ledger.committer.clock.now() + LOOK_MS),
      local: (changes) => keeper.onCommit(changes),
    })
    keeper.wake()
    return keeper
  }

  async stop(): Promise<void> {
    this.unwatch?.()
    this.unwatch = undefined
    this.cancelWake?.()
    await this.ringing
  }

  private onCommit({ enqueued }: Changes): void {
    for (const { task, runAt } of enqueued) if (task === ALARM_TASK) this.wakeBy(runAt)
  }

  private wakeBy(time: number): void {
    if (time >= this.wakeAt || !this.unwatch) return
    const { clock } = this.ledger.committer
    this.cancelWake?.()
    this.wakeAt = time
    this.cancelWake = clock.after(time - clock.now(), () => this.wake())
  }

  private wake(): void {
    this.wakeAt = Infinity
    this.again = true
    this.ringing ??= this.ringAll()
  }

  private async ringAll(): Promise<void> {
    while (this.again && this.unwatch) {
      this.again = false
      try {
        const { nextAt } = await this.look()
        this.failures = 0
        if (nextAt !== undefined) this.wakeBy(nextAt)
      } catch (error) {
        if (!(error instanceof StoreError) && this.failures === 0) this.logger.warn(messageOf(error))
        this.wakeBy(this.ledger.committer.clock.now() + backoff(TROUBLE_BACKOFF, ++this.failures, "alarm"))
      }
    }
    this.ringing = undefined
  }
}
