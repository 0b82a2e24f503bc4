export interface BackoffPolicy {
  readonly initialMs: number
  readonly maxMs: number
}

/** In [0, 1), and always the same for one text, so that a decision made twice agrees with itself. */
const scatter = (text: string): number => {
  let hash = 0x811c9dc5
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193)
  return (Math.imul(hash, 0x9e3779b1) >>> 0) / 2 ** 32
}

/** The wait after `failures` failures: it doubles each time, and up to a quarter is added so that `seed`s spread out. */
export const backoff = (policy: BackoffPolicy, failures: number, seed: string): number => {
  const base = Math.min(policy.maxMs, policy.initialMs * 2 ** Math.min(failures - 1, 50))
  return Math.ceil(base * (1 + scatter(`${seed}#${failures}`) / 4))
}
