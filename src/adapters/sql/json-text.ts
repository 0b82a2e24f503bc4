/** A server's text holds neither NUL nor half a surrogate pair. Beads never do either, but a search for one may. */
export const storableJson = (json: string): string =>
  /\\u[0d]/.test(json)
    ? json.replaceAll(/\\(?:\\|u0000|ud[89a-f][\da-f]{2})/g, (escape) => (escape === "\\\\" ? escape : "\uFFFD"))
    : json

export const storableText = <A>(value: A): A | string =>
  typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value
