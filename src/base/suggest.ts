/** Edits needed to turn one word into the other, counting a swap of neighbours as one. */
const distance = (a: string, b: string): number => {
  let twoBack: Array<number> = []
  let previous = Array.from({ length: b.length + 1 }, (_, j) => j)
  for (let i = 1; i <= a.length; i++) {
    const row = [i]
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]
      const replace = previous[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1)
      row[j] = Math.min(previous[j]! + 1, row[j - 1]! + 1, replace, swapped ? twoBack[j - 2]! + 1 : Infinity)
    }
    twoBack = previous
    previous = row
  }
  return previous[b.length]!
}

const LONGEST_WORD = 200
const plain = (word: string): string => word.toLowerCase().replaceAll(/[-_ ]/g, "")

/** The candidate that `word` is most likely a slip for, ignoring case and separators. */
export const nearest = (word: string, candidates: Iterable<string>): string | undefined => {
  const typed = plain(word)
  if (typed.length > LONGEST_WORD) return undefined
  let best: string | undefined
  let limit = typed.length < 3 ? 0 : typed.length < 8 ? 1 : 2
  for (const candidate of candidates) {
    const known = plain(candidate)
    if (Math.abs(known.length - typed.length) > limit) continue
    const edits = distance(typed, known)
    if (edits <= limit) [best, limit] = [candidate, edits - 1]
  }
  return best
}

/** ` Did you mean "x"?`, ready to append to a sentence, or nothing. */
export const didYouMean = (word: string, candidates: Iterable<string>): string => {
  const match = nearest(word, candidates)
  return match === undefined ? "" : ` Did you mean "${match}"?`
}
