type Scalar = string | number | boolean | null | undefined | void

/** `true` for each part of `T` that JSON would change or drop. */
type Losses<T, Depth extends ReadonlyArray<0> = []> = unknown extends T
  ? never
  : Depth["length"] extends 6
    ? never
    : T extends Scalar
      ? never
      : T extends bigint | symbol | ((...args: never) => unknown)
        ? true
        : T extends ReadonlyArray<infer Item>
          ? Losses<Item, [...Depth, 0]>
          : { [K in keyof T]-?: Losses<T[K], [...Depth, 0]> }[keyof T]

/** As the type of a rest parameter, this makes a call fail to compile unless `T` is plain data. */
export type MustBeStorable<T> = [Losses<T>] extends [never]
  ? []
  : [error: "Inputs and outputs are stored as JSON: use plain data, with no Date, Map, Set, BigInt or function in it"]
