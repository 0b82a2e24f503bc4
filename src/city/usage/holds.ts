// What budgets are holding back, as the census has it. Whoever hands out work reads this, and needs no prices.
export interface Hold {
  readonly scope: "day" | "agent" | "run"
  /** The agent's address or the run's id. Empty for the whole city's day. */
  readonly name: string
  readonly why: string
  /** For a budget that each day renews. */
  readonly until?: number | undefined
  /** Of a run: the agents that its remaining steps are for, and whether it was the budget that paused it. */
  readonly agents?: ReadonlyArray<string> | undefined
  readonly paused?: boolean | undefined
  readonly told?: boolean | undefined
}

export interface Holding {
  readonly holds?: ReadonlyArray<Hold> | undefined
}

export const standingHolds = ({ holds = [] }: Holding, now: number): Array<Hold> =>
  holds.filter(({ until = Infinity }) => until > now)

export const holdOn = (
  holding: Holding,
  subject: { readonly agent: string } | { readonly run: string },
  now: number,
): Hold | undefined =>
  standingHolds(holding, now).find(({ scope, name }) =>
    "run" in subject
      ? scope === "run" && name === subject.run
      : scope === "day" || (scope === "agent" && name === subject.agent),
  )

/** A sentence, without its full stop, for why an agent gets no new work or a run is paused. Nothing, if no budget holds it. */
export const whyHeld = (...question: Parameters<typeof holdOn>): string | undefined => holdOn(...question)?.why

/** The same for an agent that is free, but has steps waiting in a run that is held. */
export const whyWithheld = ({ holds = [] }: Holding, agent: string): string | undefined =>
  holds.find(({ agents }) => agents?.includes(agent))?.why
