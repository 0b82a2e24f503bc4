// The keys of prices, budgets and the usage sink.
import { about, count, each, type Fields, number, required, table, tables, text } from "./field.ts"

export const PRICING: Fields = {
  pricing: tables({
    ...each("provider model", required(text)),
    last_verified: text,
    tier: table(
      each("prompt_usd_per_1m completion_usd_per_1m cache_read_usd_per_1m cache_creation_usd_per_1m", number),
    ),
  }),
}

export const budgetKeys = (prefix: string, whose: string): Fields => ({
  [`${prefix}_tokens`]: about(`The tokens that ${whose}.`, count),
  [`${prefix}_usd`]: about(`The dollars that ${whose}.`, number),
})

export const USAGE: Fields = {
  usage: table({ provider: about('"local", "discard", or "exec:<program>" to be given each fact too.', text) }),
  budget: table({
    ...budgetKeys("run", "one run may use"),
    ...budgetKeys("agent", "each agent may use in a day"),
    ...budgetKeys("day", "the city may use in a day"),
  }),
}
