// A person's word on a convergence loop, and trying its scripts.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { ConvergenceKey } from "../../base/keys.ts"
import { checkNotOwnJudge } from "../../engine/beads/authority.ts"
import type { Judgement } from "../../engine/control/check.ts"
import { failGate, openGate } from "../../engine/control/gate.ts"
import { cancelRun, runRoot } from "../../engine/flow/runs.ts"
import { settle } from "../../engine/flow/settle.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { Processes } from "../../engine/processes.ts"
import { planClaim } from "../../engine/worker/claim.ts"
import type { Variables } from "../../engine/worker/environment.ts"
import { runCheckScript } from "../../engine/worker/script.ts"
import type { Check } from "../../formula/plan.ts"
import { type Loop, loopIn } from "./read.ts"

const loopAt = (draft: Draft, id: string): Loop => loopIn(draft.beadsOfRun(runRoot(draft, id).id))

export type Word = "approve" | "iterate" | "stop"

/** Approving or stopping a loop that has ended that way does nothing. `feedback` is for the next iteration. */
export const steerLoop = (
  id: string,
  word: Word,
  session: string | undefined,
  feedback = "Another iteration was asked for.",
): Effect.Effect<void, GcError, Ledger> =>
  commit((draft) => {
    const { gate, state, ending, iteration, most } = loopAt(draft, id)
    if (ending !== undefined && ending === { approve: "approved", stop: "stopped", iterate: "" }[word]) return
    if (ending !== undefined) throw new Refusal("conflict", `${id} has ended: ${ending}.`)
    if (word === "stop") return void cancelRun(draft, id)
    if (!gate) throw new Refusal("conflict", `${id} is not waiting for a person: it is ${state}.`)
    checkNotOwnJudge(draft, gate, { session })
    if (word === "approve") openGate(draft, gate, undefined)
    else if (iteration.step.round! < most) failGate(draft, gate, feedback)
    else throw new Refusal("conflict", `${id} has had all ${most} of its iterations. Approve it, or stop it and retry.`)
    settle(draft)
  })

export interface Trial {
  readonly mode: string
  /** Both absent if there is no script. */
  readonly script: string | undefined
  readonly judgement: Judgement | undefined
}

/** Runs the gate's or the trigger's script as the loop would now, and records nothing. */
export const tryScript = (
  id: string,
  which: "gate" | "trigger",
  variables: () => Variables,
): Effect.Effect<Trial, GcError, Ledger | Processes> =>
  Effect.gen(function* () {
    const { mode, claim } = yield* commit((draft) => {
      const { root, check, trigger } = loopAt(draft, id)
      const control = which === "gate" ? check : trigger
      const named = root.metadata[which === "gate" ? ConvergenceKey.gateMode : ConvergenceKey.trigger] ?? "none"
      return { mode: named, claim: control && planClaim(draft, control, orderedId("trial")) }
    })
    const check = claim?.bead.step.action as Check | undefined
    if (!claim || check?.path === undefined) return { mode, script: undefined, judgement: undefined }
    const processes = yield* Processes
    const result = yield* attemptPromise((signal) => runCheckScript(processes, claim, check, variables(), signal))
    return { mode, script: check.path, judgement: result.kind === "check" ? result.judgement : undefined }
  })
