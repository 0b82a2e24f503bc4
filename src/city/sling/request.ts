import type { Vars } from "../../formula/plan.ts"

export type Subject =
  /** A bead's id, or the title of a new one. */
  | { readonly kind: "word"; readonly word: string }
  | { readonly kind: "text"; readonly title: string; readonly description: string }
  | { readonly kind: "formula"; readonly formula: string }

export interface SlingRequest {
  /** Absent for the default target of the bead's rig. */
  readonly target: string | undefined
  readonly subject: Subject
  /** A formula to run on the bead. */
  readonly on: string | undefined
  readonly noFormula: boolean
  readonly vars: Vars
  readonly title: string | undefined
  readonly scopeKind: string | undefined
  readonly scopeRef: string | undefined
  readonly noConvoy: boolean
  readonly owned: boolean
  readonly merge: string | undefined
  readonly reassign: boolean
  readonly force: boolean
  readonly keepGoing: boolean
  readonly strict: boolean
  readonly dryRun: boolean
}

/** A sling with no option given. */
export const PLAIN_SLING: Omit<SlingRequest, "target" | "subject" | "vars"> = {
  on: undefined,
  title: undefined,
  scopeKind: undefined,
  scopeRef: undefined,
  merge: undefined,
  noFormula: false,
  noConvoy: false,
  owned: false,
  reassign: false,
  force: false,
  keepGoing: false,
  strict: false,
  dryRun: false,
}

/** What a sling did. */
export interface Slung {
  readonly beadId: string
  /** The title of the bead, if it was made from text. */
  readonly created?: string | undefined
  /** False when it was there already. */
  readonly routed: boolean
  readonly workflowId?: string | undefined
  readonly moleculeId?: string | undefined
  readonly convoyId?: string | undefined
  /** For a convoy whose members went one by one. */
  readonly batch?: { readonly routed: number; readonly idempotent: number; readonly skipped: number } | undefined
  readonly warnings?: ReadonlyArray<string> | undefined
}

/** The first combination of options that makes no sense. */
export const contradictionIn = (request: SlingRequest): string | undefined => {
  const { subject, on, noFormula, scopeKind, scopeRef } = request
  if (subject.kind === "formula" && on !== undefined) return "--formula and --on cannot be used together"
  if (noFormula && (subject.kind === "formula" || on !== undefined))
    return "--no-formula contradicts --formula and --on"
  if (request.owned && request.noConvoy) return "--owned needs the convoy that --no-convoy leaves out"
  if ((scopeKind === undefined) !== (scopeRef === undefined)) return "--scope-kind and --scope-ref go together"
  if (subject.kind === "word" && subject.word.trim() === "") return "the bead's id or text is empty"
  if (subject.kind === "word" && subject.word.includes("\n")) {
    return "the argument has several lines. Sling one id at a time, or give text with --stdin."
  }
  return undefined
}
