import type { Awaitable } from "../../base/awaitable.ts"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { type Handlers, HardFailure, type ItemContext, type StepContext } from "../../engine/worker/handler.ts"
import { rebriefing } from "../agent.ts"
import { definitionOf, preludeIdOf, type Runnable } from "../definition.ts"

type StubContext<Input> = StepContext<Input> & Partial<Pick<ItemContext, "item" | "index">>

/** By step id. A map's stub is called for each item. */
export type Stubs<Input, Outputs> = {
  readonly [Id in keyof Outputs]?: (
    context: StubContext<Input>,
  ) => Awaitable<Outputs[Id] | (NonNullable<Outputs[Id]> extends ReadonlyArray<infer Item> ? Item : never)>
}

type Handler = (context: StepContext) => unknown

/** One engine's own copies of its workflows' handlers, so that a stub reaches no other test. */
export class Stubbing {
  private readonly byTask = new Map<string, { readonly steps: Map<string, Handler>; readonly stubbed: Set<string> }>()

  copy(handlers: Handlers, task: string): Handlers {
    const [steps, stubbed] = [new Map(handlers.steps), new Set<string>()]
    this.byTask.set(task, { steps, stubbed })
    return {
      ...handlers,
      steps,
      around({ bead: { step } }, call) {
        if (step.action.kind !== "child" || !stubbed.has(step.handler!)) return call()
        throw new HardFailure(`Step "${step.handler}" runs another workflow. Stub that workflow's steps.`)
      },
    }
  }

  stub(workflow: Runnable, stubs: object): void {
    const { handled, handlers, agents } = workflow[definitionOf]()
    const own = this.byTask.get(handled.task)
    if (!own) throw new Refusal("not_found", `"${workflow.name}" is not among this engine's workflows.`)
    const entries = Object.entries(stubs as Record<string, Handler>)
    for (const [id, stub] of entries) {
      if (typeof stub !== "function") throw new Refusal("invalid_argument", `The stub for "${id}" is not a function.`)
      if (own.steps.has(id)) continue
      const hint = didYouMean(id, [...own.steps.keys()])
      throw new Refusal("not_found", `"${workflow.name}" has no handler for a step "${id}".${hint}`)
    }
    for (const [id, stub] of entries) {
      own.stubbed.add(id)
      own.steps.set(id, stub)
      if (agents.has(id))
        own.steps.set(
          preludeIdOf(id),
          rebriefing(handlers, id, () => undefined),
        )
      // A step with both a retry and a check does its work in a step inside it.
      if (handlers.checks.has(id) && own.steps.has(`${id}-work`))
        own.steps.set(`${id}-work`, (context) => stub(Object.assign(context, { stepId: id })))
    }
  }
}
