// Decisions are synchronous functions of a draft. When one reads something that is not in memory, the draft notes
// it and throws MISS; the ledger undoes that decision, loads what all decisions wanted, and runs it again.
// So a decision must have no effect but on the draft, and must not swallow what it does not recognise.
import { Refusal } from "../../base/errors.ts"
import { sha256 } from "../../base/ids.ts"
import type { Bundle } from "../../formula/index.ts"
import { type Bead, isOwn, type StepBead } from "../bead.ts"
import { type Edge, EdgeType, sameEdge } from "../edge.ts"
import type { Extras, NewEvent } from "../event.ts"
import type { Run } from "../run.ts"
import { type Memory, type Node, type Unit, Wanted } from "./memory.ts"

export const MISS: Error = new Error("A decision needs data that is not loaded")

/** One write, with what it takes to undo it. */
export type Entry =
  | { readonly kind: "insert"; readonly node: Node }
  | { readonly kind: "put"; readonly node: Node; readonly before: Bead }
  | { readonly kind: "link" | "unlink"; readonly edge: Edge; readonly lists: ReadonlyArray<Array<Edge>> }
  | { readonly kind: "erase"; readonly unit: Unit }
  | { readonly kind: "event"; readonly event: NewEvent }
  | { readonly kind: "run"; readonly run: Run }
  | { readonly kind: "recipe"; readonly hash: string; readonly bundle: Bundle }

const hashes = new WeakMap<Bundle, string>()

export class Draft {
  readonly now: number
  /** Who the current decision acts for. */
  actor = ""
  /** Beads whose state may let them move on. `settle` works through them. */
  readonly agenda: Array<string> = []
  readonly journal: Array<Entry> = []
  /** Every unit that was read or written. */
  readonly touched = new Set<Unit>()
  wanted: Wanted = new Wanted()
  private readonly memory: Memory
  private readonly pinned = new Map<string, Bundle>()

  constructor(memory: Memory, now: number) {
    this.memory = memory
    this.now = now
  }

  find(id: string): Bead | undefined {
    return this.memory.absent.has(id) && !this.memory.nodes.has(id) ? undefined : this.node(id).bead
  }

  get(id: string): Bead {
    return this.node(id).bead
  }

  /** A bead that is known to be part of a run. */
  step(id: string): StepBead {
    return this.node(id).bead as StepBead
  }

  /** Maps `items` with a function that only reads, asking for all that is missing at once. */
  each<A, B>(items: ReadonlyArray<A>, read: (item: A) => B): Array<B> {
    let missed = false
    const results: Array<B> = []
    for (const item of items) {
      try {
        results.push(read(item))
      } catch (error) {
        if (error !== MISS) throw error
        missed = true
      }
    }
    if (missed) throw MISS
    return results
  }

  /** Like `find` for each id, with one load for all. */
  findAll(ids: ReadonlyArray<string>): Array<Bead | undefined> {
    const missing = ids.filter((id) => !this.memory.nodes.has(id) && !this.memory.absent.has(id))
    for (const id of missing) this.wanted.beads.add(id)
    if (missing.length > 0) throw MISS
    return ids.map((id) => this.find(id))
  }

  getAll(ids: ReadonlyArray<string>): Array<Bead> {
    return this.findAll(ids).map((bead, index) => bead ?? this.get(ids[index]!))
  }

  /** The edges from a bead. */
  needs(id: string): ReadonlyArray<Edge> {
    return this.edges(id, "needs")
  }

  /** The edges to a bead. */
  dependents(id: string): ReadonlyArray<Edge> {
    return this.edges(id, "dependents")
  }

  /** Every bead of a run, its root first. */
  beadsOfRun(runId: string): Array<StepBead> {
    const { unit } = this.node(runId)
    if (!unit.whole) this.miss(this.wanted.wholes, unit)
    return unit.nodes.map((node) => node.bead as StepBead)
  }

  /** The beads that a control owns, oldest first. */
  members(control: Bead): Array<StepBead> {
    const members =
      control.id === control.runId
        ? this.beadsOfRun(control.id).filter((bead) => bead.step.owner === control.id)
        : this.getAll(this.dependents(control.id).flatMap((edge) => (edge.type === EdgeType.memberOf ? edge.from : [])))
    return (members as Array<StepBead>).sort((a, b) => a.serial - b.serial)
  }

  run(id: string): Run {
    const { unit } = this.node(id)
    return unit.run ?? this.miss(this.wanted.runs, unit)
  }

  recipe(hash: string): Bundle {
    return this.pinned.get(hash) ?? this.memory.recipes.get(hash) ?? this.miss(this.wanted.recipes, hash)
  }

  /** Who was first in a limiter's line before this commit. Read the limiter first, since its revision guards this. */
  line(limiterId: string): ReadonlyArray<string> {
    return this.memory.lines.get(limiterId) ?? this.miss(this.wanted.lines, limiterId)
  }

  /** Adds a bead. If its id turns out to be taken, the commit conflicts and the decision is made again. */
  insert<B extends Bead>(bead: B): B {
    if (this.memory.nodes.has(bead.id)) throw new Refusal("conflict", `Bead ${bead.id} already exists.`)
    const node = this.memory.add(bead, undefined)
    this.touched.add(node.unit)
    this.journal.push({ kind: "insert", node })
    return bead
  }

  put<B extends Bead>(bead: B): B {
    const node = this.node(bead.id)
    this.journal.push({ kind: "put", node, before: node.bead })
    node.bead = bead
    return bead
  }

  /**
   * Deletes a plain bead, or a whole run by its root, with every edge to or from it. It must block nothing.
   * This happens at the very end of the commit, and not at all if something writes to it in between.
   */
  erase(id: string): void {
    const beads = this.get(id).runId === id ? this.beadsOfRun(id) : [this.get(id)]
    const edges = this.each(["needs", "dependents"] as const, (side) =>
      this.each(beads, (bead) => this.edges(bead.id, side)),
    )
    this.getAll(edges.flat(2).flatMap(({ from, to }) => [from, to]))
    this.journal.push({ kind: "erase", unit: this.node(id).unit })
  }

  /** Adds an edge that does not exist. It is for the caller to keep the count of blockers. */
  link(edge: Edge): void {
    for (const id of [edge.from, edge.to]) if (isOwn(this.get(id))) throw noSuchBead(id)
    const lists = [this.edges(edge.from, "needs"), this.edges(edge.to, "dependents")]
    for (const list of lists) list.push(edge)
    this.journal.push({ kind: "link", edge, lists })
  }

  unlink(edge: Edge): void {
    const lists = [this.edges(edge.from, "needs"), this.edges(edge.to, "dependents")]
    for (const list of lists) removeEdge(list, edge)
    this.journal.push({ kind: "unlink", edge, lists })
  }

  /** Records a run whose root has been inserted. */
  addRun(run: Run): void {
    this.node(run.id).unit.run = run
    this.journal.push({ kind: "run", run })
  }

  /** Stores the formulas unless they are known to be stored, and gives their hash. */
  pin(bundle: Bundle): string {
    let hash = hashes.get(bundle)
    if (hash === undefined) hashes.set(bundle, (hash = sha256(JSON.stringify(bundle))))
    if (!this.memory.recipes.has(hash) && !this.pinned.has(hash)) {
      this.pinned.set(hash, bundle)
      this.journal.push({ kind: "recipe", hash, bundle })
    }
    return hash
  }

  emit(type: string, subject: Pick<Bead, "id" | "runId">, payload: NewEvent["payload"] = null, extras?: Extras): void {
    const event = { type, at: this.now, actor: this.actor, subject: subject.id, runId: subject.runId, payload, extras }
    this.journal.push({ kind: "event", event })
  }

  /** Undoes every write since the journal and the agenda had these lengths. */
  rollBack(length: number, agendaLength = 0): void {
    this.agenda.length = agendaLength
    while (this.journal.length > length) {
      const entry = this.journal.pop()!
      if (entry.kind === "insert") this.memory.remove(entry.node)
      else if (entry.kind === "put") entry.node.bead = entry.before
      else if (entry.kind === "link") for (const list of entry.lists) removeEdge(list, entry.edge)
      else if (entry.kind === "unlink") for (const list of entry.lists) list.push(entry.edge)
      else if (entry.kind === "recipe") this.pinned.delete(entry.hash)
    }
  }

  private node(id: string): Node {
    const node = this.memory.nodes.get(id)
    if (node) {
      this.touched.add(node.unit)
      return node
    }
    if (this.memory.absent.has(id)) throw noSuchBead(id)
    return this.miss(this.wanted.beads, id)
  }

  private edges(id: string, side: "needs" | "dependents"): Array<Edge> {
    const node = this.node(id)
    return node[side] ?? this.miss(this.wanted[side], node)
  }

  private miss<A>(wanted: Set<A>, item: A): never {
    wanted.add(item)
    throw MISS
  }
}

export const noSuchBead = (id: string): Refusal =>
  new Refusal("not_found", `No bead has the id ${JSON.stringify(id)}. Ids must be given in full.`)

const removeEdge = (list: Array<Edge>, edge: Edge): void => {
  list.splice(
    list.findLastIndex((other) => sameEdge(other, edge)),
    1,
  )
}
