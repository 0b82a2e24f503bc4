// What this process knows of the store. It is only a cache: each commit checks the revision of every unit it read.
import type { Bundle } from "../../formula/index.ts"
import type { Bead } from "../bead.ts"
import type { Edge } from "../edge.ts"
import type { Run } from "../run.ts"
import type { Session } from "../store.ts"

export interface Node {
  bead: Bead
  /** As last committed; absent for a bead made in the current draft. */
  stored: Bead | undefined
  readonly unit: Unit
  /** Each list is complete or absent. */
  needs: Array<Edge> | undefined
  dependents: Array<Edge> | undefined
}

/** What one revision covers: a run, or a plain bead. */
export interface Unit {
  readonly id: string
  /** The root, or the plain bead, is first. */
  readonly nodes: Array<Node>
  /** Whether every bead and edge is here. */
  whole: boolean
  run: Run | undefined
  /** Characters of output that it has gathered. */
  weight: number
}

/** What decisions asked for and did not find. */
export class Wanted {
  readonly beads = new Set<string>()
  readonly needs = new Set<Node>()
  readonly dependents = new Set<Node>()
  readonly wholes = new Set<Unit>()
  readonly runs = new Set<Unit>()
  readonly recipes = new Set<string>()
  readonly lines = new Set<string>()
}

export const ERASED: Error = new Error("A run was deleted while it was being read")

/** A run up to this size costs less to read whole than in slices. */
const SMALL_RUN = 128
/** A long run with large outputs is dropped now and then, and read again in slices. */
const HEAVIEST = 2 ** 26
const RECIPES_KEPT = 256
/** How much of a limiter's line one commit sees. */
export const LINE_HEAD = 128

export class Memory {
  readonly nodes = new Map<string, Node>()
  readonly units = new Map<string, Unit>()
  /** Stored recipes, by hash. */
  readonly recipes: Map<string, Bundle>
  /** Ids that were looked for during the current draft and do not exist. */
  readonly absent = new Set<string>()
  /** The heads of the limiters' lines that were read during the current draft. */
  readonly lines = new Map<string, ReadonlyArray<string>>()

  constructor(recipes: Map<string, Bundle>) {
    this.recipes = recipes
  }

  add(bead: Bead, stored: Bead | undefined): Node {
    const unitId = bead.runId ?? bead.id
    let unit = this.units.get(unitId)
    if (!unit) this.units.set(unitId, (unit = { id: unitId, nodes: [], whole: !stored, run: undefined, weight: 0 }))
    const node: Node = { bead, stored, unit, needs: stored ? undefined : [], dependents: stored ? undefined : [] }
    unit.nodes.push(node)
    this.nodes.set(bead.id, node)
    return node
  }

  remove(node: Node): void {
    const { nodes, id } = node.unit
    nodes.splice(nodes.lastIndexOf(node), 1)
    this.nodes.delete(node.bead.id)
    if (nodes.length === 0) this.units.delete(id)
  }

  evict(unit: Unit): void {
    for (const node of unit.nodes) this.nodes.delete(node.bead.id)
    this.units.delete(unit.id)
  }

  keepRecipe(hash: string, bundle: Bundle): void {
    this.recipes.set(hash, bundle)
  }

  /** Drops what `keep` does not ask for. */
  trim(keep: (unitId: string) => boolean): void {
    for (const unit of this.units.values()) if (!keep(unit.id) || unit.weight > HEAVIEST) this.evict(unit)
    if (this.recipes.size > RECIPES_KEPT) this.recipes.clear()
  }

  /** Reads what is wanted. With `greedy`, a run is read whole whatever its size. */
  async load(session: Session, wanted: Wanted, greedy: boolean): Promise<void> {
    for (const { unit } of [...wanted.needs, ...wanted.dependents]) {
      const { runId, size } = unit.nodes[0]!.bead
      if (runId !== null && (greedy || size <= SMALL_RUN)) wanted.wholes.add(unit)
    }
    const sliced = (nodes: Set<Node>): Array<Node> => [...nodes].filter((node) => !wanted.wholes.has(node.unit))
    for (const unit of wanted.wholes) if (!unit.run) wanted.runs.add(unit)
    // All must have ended before any failure is passed on, or a late one would fill memory that has been cleared.
    const loads = await Promise.allSettled([
      this.loadBeads(session, [...wanted.beads]),
      this.loadWholes(session, [...wanted.wholes]),
      this.loadEdges(session, "needs", sliced(wanted.needs)),
      this.loadEdges(session, "dependents", sliced(wanted.dependents)),
      this.loadRuns(session, [...wanted.runs]),
      ...[...wanted.lines].map(async (id) => this.lines.set(id, await session.line(id, LINE_HEAD))),
      ...[...wanted.recipes].map((hash) => this.loadRecipe(session, hash)),
    ])
    for (const load of loads) if (load.status === "rejected") throw load.reason
  }

  private addStored(beads: ReadonlyArray<Bead>): void {
    const isHead = (bead: Bead): boolean => bead.runId === null || bead.runId === bead.id
    for (const bead of beads) if (isHead(bead) && !this.nodes.has(bead.id)) this.add(bead, bead)
    for (const bead of beads) if (!this.nodes.has(bead.id)) this.add(bead, bead)
  }

  private async loadBeads(session: Session, ids: ReadonlyArray<string>): Promise<void> {
    if (ids.length === 0) return
    this.addStored(await session.beads(ids))
    for (const id of ids) if (!this.nodes.has(id)) this.absent.add(id)
  }

  private async loadWholes(session: Session, units: ReadonlyArray<Unit>): Promise<void> {
    if (units.length === 0) return
    const ids = units.map((unit) => unit.id)
    const [beads, edges] = await Promise.all([session.beadsOfRuns(ids), session.edgesOfRuns(ids)])
    this.addStored(beads)
    const nodes = units.flatMap((unit) => unit.nodes)
    attach("needs", nodes, edges)
    attach("dependents", nodes, edges)
    for (const unit of units) unit.whole = true
  }

  private async loadEdges(session: Session, list: Side, nodes: ReadonlyArray<Node>): Promise<void> {
    if (nodes.length === 0) return
    const ids = nodes.map((node) => node.bead.id)
    attach(list, nodes, await session.edges(list === "needs" ? "from" : "to", ids))
  }

  private async loadRuns(session: Session, units: ReadonlyArray<Unit>): Promise<void> {
    if (units.length === 0) return
    for (const run of await session.runs(units.map((unit) => unit.id))) this.units.get(run.id)!.run = run
    if (units.some((unit) => !unit.run)) throw ERASED
  }

  private async loadRecipe(session: Session, hash: string): Promise<void> {
    const text = await session.recipe(hash)
    if (text === undefined) throw new Error(`The store has no recipe ${hash}`)
    this.keepRecipe(hash, JSON.parse(text) as Bundle)
  }
}

type Side = "needs" | "dependents"

/** Fills the lists that are absent. One that is present may hold changes that are not committed yet. */
const attach = (side: Side, nodes: ReadonlyArray<Node>, edges: ReadonlyArray<Edge>): void => {
  const lists = new Map<string, Array<Edge>>()
  for (const node of nodes) if (!node[side]) lists.set(node.bead.id, (node[side] = []))
  for (const edge of edges) lists.get(side === "needs" ? edge.from : edge.to)?.push(edge)
}
