// The orders of Gas City's core, bd and dolt packs. Cities name them in their config, but here none is ever fired.

type Groups = ReadonlyArray<readonly [names: string, why: string]>

const NEEDLESS: Groups = [
  ["gate-sweep", "a worker ends each gate when its time comes"],
  ["cross-rig-deps", "rigs share one store, so closing a bead unblocks those of other rigs at once"],
  ["orphan-sweep", "the engine takes back the work of a worker or session that has died"],
  ["order-tracking-sweep wisp-compact reaper mol-dog-reaper", "a worker clears old data, as [retention] says"],
  ["nudge-mail-sweep", "a worker clears old mail, as [mail] says, and old nudges"],
  ["nudge-on-route cascade-nudge-on-blocker-close", "the supervisor wakes an agent as soon as it has work"],
  ["spawn-storm-detect", "the supervisor quarantines an agent that keeps failing"],
  ["beads-health", 'the engine reconnects to its store by itself, and "gc beads health" checks it'],
  [
    "dolt-health dolt-remotes-patrol mol-dog-backup mol-dog-compactor mol-dog-doctor mol-dog-phantom-db mol-dog-stale-db",
    "there is no Dolt server to look after",
  ],
]

const NOT_DONE: Groups = [
  ["jsonl-export mol-dog-jsonl", "gc keeps no archive of the store. Write an order of your own for backups"],
  ["prune-branches", "gc deletes no git branches"],
  [
    "notify-on-human-gate-creation renudge-stale-human-gates",
    'gc mails nobody about a gate. "gc bd gate list" shows them',
  ],
]

/** Whether nothing here does the work of this housekeeping order. */
export const isLeftUndone = (name: string): boolean => NOT_DONE.some(([names]) => names.split(" ").includes(name))

/** Why no order of each name is needed. A city's own order of the same name is an ordinary one. */
export const HOUSEKEEPING: ReadonlyMap<string, string> = new Map(
  [...NEEDLESS, ...NOT_DONE].flatMap(([names, why]) => names.split(" ").map((name) => [name, why] as const)),
)
