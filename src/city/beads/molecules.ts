// A molecule is a run with its steps, or any other bead with its children.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { MOLECULE_ID } from "../../base/keys.ts"
import { type Bead, isClosed, phaseOf } from "../../engine/bead.ts"
import { beadsOfRun, findBeads, getBeads, listBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { type BeadJson, fullJson } from "./json.ts"
import { LIVE, searchBeads } from "./search.ts"

type Read<A> = Effect.Effect<A, GcError, Store>

export interface Molecule {
  readonly root: Bead
  readonly steps: ReadonlyArray<Bead>
}

/** The molecule of a root, of one of its steps, or of the bead that it was attached to. */
export const readMolecule = (id: string): Read<Molecule> =>
  Effect.gen(function* () {
    const bead = (yield* getBeads([id]))[0]!
    const attached = bead.metadata[MOLECULE_ID] || id
    const runId = bead.runId ?? (yield* findBeads([attached])).get(attached)?.runId
    if (runId) {
      const beads = yield* beadsOfRun(runId)
      return { root: beads.find((other) => other.id === runId)!, steps: beads.filter((other) => other.id !== runId) }
    }
    const all = { among: "all", includeEphemeral: true, includeGates: true, within: () => true, limit: 0 } as const
    const children = yield* searchBeads({ ...all, parent: id, excludeTypes: ["event"], order: "oldest" })
    return { root: bead, steps: children }
  })

/** Those that somebody with one of these names is working in. */
export const moleculesOf = (names: ReadonlyArray<string>): Read<Array<Molecule>> =>
  Effect.gen(function* () {
    const where = (bead: Bead): boolean =>
      bead.type === "molecule" ||
      (["in_progress", "hooked"].includes(bead.status) && (bead.runId !== null || MOLECULE_ID in bead.metadata))
    const held = yield* listBeads({ phases: LIVE, assignees: names, order: "oldest", where })
    const molecules = yield* Effect.forEach(new Set(held.map(({ id, runId }) => runId ?? id)), readMolecule)
    return [...new Map(molecules.map((molecule) => [molecule.root.id, molecule])).values()]
  })

export type Standing = "done" | "current" | "ready" | "blocked" | "pending"

const standingOf = (bead: Bead): Standing => {
  if (isClosed(bead)) return "done"
  if (phaseOf(bead) === "claimed") return "current"
  if (bead.blockers > 0 || bead.status === "blocked") return "blocked"
  // The steps of a v1 molecule are in nobody's queue, but its agent may take them.
  const isFree = bead.status === "open" && bead.stage === "started" && bead.type === "step"
  return isFree || phaseOf(bead) === "ready" ? "ready" : "pending"
}

export interface PositionJson {
  readonly molecule_id: string
  readonly molecule_title: string
  readonly assignee: string | undefined
  readonly current_step: BeadJson | undefined
  readonly next_step: BeadJson | undefined
  readonly steps: ReadonlyArray<{ readonly issue: BeadJson; readonly status: Standing; readonly is_current: boolean }>
  readonly completed: number
  readonly total: number
}

export const positionJson = ({ root, steps: beads }: Molecule): PositionJson => {
  const steps = beads.map((bead) => {
    const status = standingOf(bead)
    return { issue: fullJson(bead), status, is_current: status === "current" }
  })
  return {
    molecule_id: root.id,
    molecule_title: root.title,
    assignee: root.assignee || undefined,
    current_step: steps.find(({ is_current }) => is_current)?.issue,
    next_step: steps.find(({ status }) => status === "ready")?.issue,
    steps,
    completed: beads.filter(isClosed).length,
    total: beads.length,
  }
}
