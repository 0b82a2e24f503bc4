/** `from` depends on `to`. */
export interface Edge {
  readonly from: string
  readonly to: string
  readonly type: string
}

export const EdgeType = {
  blocks: "blocks",
  /** From a convoy to a member. */
  tracks: "tracks",
  /** From a child to its parent. */
  parentChild: "parent-child",
  /** From a bead to the control that owns it, unless that is its run's root. Only the engine makes these. */
  memberOf: "member-of",
  /** From a workflow's root to its input convoy. Only the engine makes these. */
  worksOn: "works-on",
} as const

export const isBlocking = ({ type }: Edge): boolean =>
  type === EdgeType.blocks || type === "waits-for" || type === "conditional-blocks"

export const isInternal = ({ type }: Edge): boolean => type === EdgeType.memberOf || type === EdgeType.worksOn

export const sameEdge = (a: Edge, b: Edge): boolean => a.from === b.from && a.to === b.to && a.type === b.type
