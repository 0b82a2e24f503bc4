export type Awaitable<A> = A | Promise<A>

/** Like `then`, but it stays synchronous for a value that is there already. */
export const andThen = <A, B>(value: Awaitable<A>, next: (value: A) => Awaitable<B>): Awaitable<B> =>
  value instanceof Promise ? value.then(next) : next(value)
