// What usage comes to at list prices. What has no price is counted apart, and never as free.
import { type Tally, TOKEN_KINDS, type Tokens, type Use } from "../../engine/usage.ts"
import { allPacks, type Composition } from "../config/composition.ts"
import type { Section } from "../config/section.ts"

/** Dollars for a million tokens. A kind that is left out has no price. */
type Rates = { readonly [Kind in keyof Tokens]: number | undefined }
export type Prices = ReadonlyMap<string, Rates>

const modelName = ({ provider, model }: Pick<Use, "provider" | "model">): string => `${provider}/${model}`.toLowerCase()

/** Gas City's defaults, which it last checked against Anthropic's list between April and August 2026. */
const CLAUDE: ReadonlyArray<readonly [models: string, ...rates: Array<number>]> = [
  ["3-opus-20240229 opus-4", 15, 75, 1.5, 18.75],
  ["3-5-sonnet-20241022 sonnet-4-6", 3, 15, 0.3, 3.75],
  ["3-5-haiku-20241022", 0.8, 4, 0.08, 1],
  ["opus-4-6 opus-4-7 opus-4-8 opus-5", 5, 25, 0.5, 6.25],
  ["haiku-4-5 haiku-4-5-20251001", 1, 5, 0.1, 1.25],
  ["sonnet-5", 2, 10, 0.2, 2.5],
  ["fable-5 mythos-5", 10, 50, 1, 12.5],
]

const ratesIn = (tier: Section): Rates => {
  const rate = (kind: string): number | undefined => {
    const [key, value] = [`${kind}_usd_per_1m`, tier.number(`${kind}_usd_per_1m`)]
    return value !== undefined && value < 0 ? tier.fail(key, "must not be negative") : value
  }
  return {
    input: rate("prompt"),
    output: rate("completion"),
    cacheRead: rate("cache_read"),
    cacheCreation: rate("cache_creation"),
  }
}

/** The city's beat its packs', which beat the defaults. */
export const readPrices = (composition: Composition | undefined): Prices => {
  const prices = new Map<string, Rates>()
  for (const [models, input, output, cacheRead, cacheCreation] of CLAUDE)
    for (const model of models.split(" "))
      prices.set(`claude/claude-${model}`, { input, output, cacheRead, cacheCreation })
  const files = composition ? [...allPacks(composition).map(({ config }) => config), ...composition.city.files] : []
  for (const entry of files.flatMap((file) => file.sections("pricing"))) {
    const name = modelName({ provider: entry.requiredText("provider"), model: entry.requiredText("model") })
    prices.set(name, ratesIn(entry.section("tier")))
  }
  return prices
}

export const costOf = (use: Use, prices: Prices): number | undefined => {
  if (use.usd !== undefined) return use.usd
  const rates = prices.get(modelName(use))
  const costs = TOKEN_KINDS.map((kind) => (use[kind] === 0 ? 0 : use[kind] * (rates?.[kind] ?? NaN)))
  const usd = costs.reduce((a, b) => a + b) / 1e6
  return Number.isNaN(usd) ? undefined : usd
}

export interface Sum extends Tokens {
  readonly calls: number
  readonly tokens: number
  /** Of all but the unpriced calls. */
  readonly usd: number
  readonly unpriced: number
  readonly unpricedModels: ReadonlyArray<string>
}

export const sumOf = (tally: Tally, prices: Prices): Sum => {
  const total = (of: (use: Use) => number, uses = tally): number => uses.reduce((sum, use) => sum + of(use), 0)
  const unpriced = tally.filter((use) => costOf(use, prices) === undefined)
  return {
    calls: total(({ calls }) => calls),
    input: total(({ input }) => input),
    output: total(({ output }) => output),
    cacheRead: total(({ cacheRead }) => cacheRead),
    cacheCreation: total(({ cacheCreation }) => cacheCreation),
    tokens: total((use) => use.input + use.output + use.cacheRead + use.cacheCreation),
    usd: total((use) => costOf(use, prices) ?? 0),
    unpriced: total(({ calls }) => calls, unpriced),
    unpricedModels: [...new Set(unpriced.map(modelName))],
  }
}
