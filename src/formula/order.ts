export type Ordering<A> = { readonly sorted: ReadonlyArray<A> } | { readonly cycle: ReadonlyArray<A> }

/** Puts each item after those that it waits for, and otherwise keeps the given order. */
export const order = <A>(items: Iterable<A>, waitsFor: (item: A) => ReadonlyArray<A>): Ordering<A> => {
  const sorted: Array<A> = []
  const isPlaced = new Map<A, boolean>()
  // An explicit stack, because a chain of steps is far longer than the call stack is deep.
  const stack: Array<{ readonly item: A; readonly waits: ReadonlyArray<A>; next: number }> = []
  const open = (item: A): void => {
    isPlaced.set(item, false)
    stack.push({ item, waits: waitsFor(item), next: 0 })
  }
  for (const first of items) {
    if (!isPlaced.has(first)) open(first)
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const awaited = top.waits[top.next++]
      if (awaited === undefined) {
        isPlaced.set(top.item, true)
        sorted.push(stack.pop()!.item)
      } else if (!isPlaced.has(awaited)) open(awaited)
      else if (!isPlaced.get(awaited)) {
        const trail = stack.map(({ item }) => item)
        return { cycle: trail.slice(trail.indexOf(awaited)) }
      }
    }
  }
  return { sorted }
}

const LONGEST_PATH = 12

/** `dependency cycle: "hen" needs "egg" needs "hen". Remove one of these needs.` */
export const describeCycle = (ids: ReadonlyArray<string>): string => {
  const path = ids.slice(0, LONGEST_PATH).map((id) => `"${id}"`)
  if (ids.length > LONGEST_PATH) path.push(`${ids.length - LONGEST_PATH} more, the last of which`)
  return `dependency cycle: ${path.join(" needs ")} needs "${ids[0]}". Remove one of these needs.`
}
