const TOKEN = /\\.|\[\^?[^\]]+\]|./gsu

const tokenTest = (token: string): ((character: string) => boolean) => {
  if (token === "?") return () => true
  const literal = token.replace(/^\\(?=.)/s, "")
  if (!/^\[.+\]$/s.test(token)) return (character) => character === literal
  const negated = token[1] === "^"
  const ranges = [...token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)]
  return (character) => negated !== ranges.some(([, from, to]) => character >= from! && character <= (to ?? from!))
}

/** Matches `*`, `?` and `[a-z]`. Unlike a regular expression, it goes back only to the latest star, so it stays fast. */
export const globMatcher = (glob: string): ((text: string) => boolean) => {
  const tests = (glob.match(TOKEN) ?? []).map((token) => (token === "*" ? undefined : tokenTest(token)))
  return (text) => {
    const characters = Array.from(text)
    let [token, position, star, starEnd] = [0, 0, -1, 0]
    while (position < characters.length) {
      if (token === tests.length - 1 && !tests[token]) return true
      if (token < tests.length && !tests[token]) [star, starEnd] = [token++, position]
      else if (tests[token]?.(characters[position]!)) [token, position] = [token + 1, position + 1]
      else if (star < 0) return false
      else [token, position] = [star + 1, ++starEnd]
    }
    return tests.slice(token).every((test) => !test)
  }
}
