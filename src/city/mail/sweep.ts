// Clearing old mail out of inboxes. Once it is closed, a message goes as any ephemeral bead does.
import * as Effect from "effect/Effect"
import { parseDuration } from "../../base/duration.ts"
import type { GcError } from "../../base/errors.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { Ledger } from "../../engine/ledger.ts"
import { isMessage, isRead, MESSAGE } from "../../engine/mail.ts"
import { listBeads } from "../../engine/read/beads.ts"
import { expire, expiredAmong } from "../../engine/retention/expire.ts"
import { policyOf } from "../../engine/retention/policy.ts"
import type { Store } from "../../engine/store.ts"
import type { City } from "../config/city.ts"
import { lastSet } from "../config/section.ts"
import { ageOut, forEachMessage } from "./change.ts"

/** Milliseconds from when a message was sent. Zero is never. */
export interface MailAges {
  readonly closeRead: number
  readonly closeUnread: number
  readonly deleteRead: number
}

const HOUR = 3_600_000

export const mailAges = ({ files }: City): MailAges => {
  const age = (key: string): number =>
    lastSet(files, (file) => {
      const table = file.section("mail")
      const text = table.text(key)
      return text ? (parseDuration(text) ?? table.fail(key, 'must be a duration such as "24h" or "7d"')) : undefined
    }) ?? 0
  const deleteRead = age("retention_ttl")
  // Closed any sooner, read mail could go with the wisps before the time for which it is to be kept.
  return { closeRead: deleteRead || HOUR, closeUnread: age("unread_retention_ttl"), deleteRead }
}

export const sweepMail = (
  { closeRead, closeUnread, deleteRead }: MailAges,
  dryRun = false,
): Effect.Effect<{ readonly closed: number; readonly deleted: number }, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const now = (yield* Ledger).committer.clock.now()
    const isOlder = (bead: Bead, age: number): boolean => isMessage(bead) && age > 0 && bead.createdAt < now - age
    const isStale = (bead: Bead): boolean =>
      bead.status === "open" && isOlder(bead, isRead(bead) ? closeRead : closeUnread)
    const isSpent = (bead: Bead): boolean => isRead(bead) && !!bead.details.ephemeral && isOlder(bead, deleteRead)
    const due = yield* listBeads({
      phases: deleteRead > 0 ? ["idle", "wisps"] : ["idle"],
      types: [MESSAGE],
      order: "oldest",
      where: (bead) => isStale(bead) || (isClosed(bead) && isSpent(bead)),
    })
    if (dryRun) return { closed: due.filter(isStale).length, deleted: due.filter(isSpent).length }
    const results = yield* forEachMessage(
      due.map(({ id }) => id),
      (draft, id, bead) => {
        const closed = bead !== undefined && isStale(bead)
        if (closed) ageOut(draft, id)
        if (!bead || !isSpent(bead)) return { closed, deleted: false }
        // However lately it closed. What live work is linked to still stays.
        const policy = { ...policyOf(draft, {}), wisps: -Infinity }
        const deleted = expiredAmong(draft, [id], policy).length > 0
        expire(draft, [id], policy)
        return { closed, deleted }
      },
    )
    const count = (what: "closed" | "deleted"): number => results.filter((result) => result[what]).length
    return { closed: count("closed"), deleted: count("deleted") }
  })
