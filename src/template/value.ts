// What a template computes with. An integer is a bigint, so that it is told from a float as Go tells them.

export type Value = string | bigint | number | boolean | undefined | ReadonlyMap<string, string>

export const isMap = (value: Value): value is ReadonlyMap<string, string> => typeof value === "object"

export const isTrue = (value: Value): boolean => (isMap(value) ? value.size > 0 : Boolean(value))

export const typeName = (value: Value): string =>
  ({ string: "string", bigint: "int", number: "float64", boolean: "bool", undefined: "nil" })[typeof value as string] ??
  "map[string]string"

/** Go orders text by its bytes. */
export const compareText = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b))

export const entriesOf = (map: ReadonlyMap<string, string>): Array<[string, string]> =>
  [...map].sort(([a], [b]) => compareText(a, b))

export const withExponent = (value: number, digits?: number): string =>
  value.toExponential(digits).replace(/e([+-])(\d)$/, "e$10$2")

/** As `%v` prints it. */
export const show = (value: Value): string => {
  if (isMap(value))
    return `map[${entriesOf(value)
      .map((entry) => entry.join(":"))
      .join(" ")}]`
  if (typeof value !== "number") return value === undefined ? "<nil>" : String(value)
  return value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e21) ? withExponent(value) : String(value)
}
