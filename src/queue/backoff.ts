import { scatter } from "../base/ids.ts"

export interface BackoffPolicy {
  readonly initialMs: number
  readonly maxMs: number
}

/** The wait after `failures` failures: it doubles each time, and up to a quarter is added so that `seed`s spread out. */
export const backoff = (policy: BackoffPolicy, failures: number, seed: string): number => {
  const base = Math.min(policy.maxMs, policy.initialMs * 2 ** Math.min(failures - 1, 50))
  return Math.ceil(base * (1 + scatter(`${seed}#${failures}`) / 4))
}
