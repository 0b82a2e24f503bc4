// Putting something around a workflow's functions, without changing the workflow that its runs are pinned to.
import type { Handlers, StepContext } from "../engine/worker/handler.ts"
import { definitionOf, type Runnable } from "./definition.ts"

/** With the workflows that they start, which need no listing of their own. */
export const withChildren = (workflows: ReadonlyArray<Runnable>): Array<Runnable> => {
  const all = new Set(workflows)
  for (const workflow of all) for (const child of workflow[definitionOf]().children) all.add(child)
  return [...all]
}

/** These workflows and their children, each with other handlers. */
export const adapt = (
  workflows: ReadonlyArray<Runnable>,
  change: (handlers: Handlers, task: string, workflow: Runnable) => Handlers,
): Array<Runnable> =>
  withChildren(workflows).map((workflow) => {
    const before = workflow[definitionOf]()
    const after = { ...before, children: [], handlers: change(before.handlers, before.handled.task, workflow) }
    return { name: workflow.name, [definitionOf]: () => after }
  })

/** Sends each call of a step or a check through `through`, which must give what `call` would. */
export const intercept = (
  handlers: Handlers,
  through: (context: StepContext, call: () => unknown) => unknown,
): Handlers => {
  const wrap = <C extends StepContext, A>(all: ReadonlyMap<string, (context: C) => A>): typeof all =>
    new Map([...all].map(([id, handler]) => [id, (context) => through(context, () => handler(context)) as A]))
  return { ...handlers, steps: wrap(handlers.steps), checks: wrap(handlers.checks) }
}
