// From samples to a row's figures, ratio and verdict.
const TESTS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b }

const median = (samples) => {
  const sorted = samples.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2
}

/** The entry with the best figure, if any has one. */
export const bestOf = (entries, higherIsBetter) =>
  entries
    .filter(({ problem }) => !problem)
    .sort((a, b) => a.value - b.value)
    .at(higherIsBetter ? -1 : 0)

/** Against a baseline, our figure as a multiple of it. Against peers, how many times better we are than the best. */
const ratioOf = ({ ours, baseline, peers, higherIsBetter }) => {
  const other = baseline ?? bestOf(peers, higherIsBetter)
  if (ours.problem || !other || other.problem) return null
  return baseline || higherIsBetter ? ours.value / other.value : other.value / ours.value
}

const verdictOf = (target, { ours }, ratio) => {
  const judged = target?.of === "ratio" ? ratio : (ours.value ?? null)
  if (!target || judged === null) return null
  return TESTS[target.test](judged, target.bound) ? "met" : "missed"
}

export const scoreRow = async (row, contestants, sample) => {
  const entryOf = async (workload, figure, contestant) => {
    const outcome = await sample(workload, contestant)
    if (!outcome?.samples) return outcome
    return { value: median(outcome.samples[figure]), samples: outcome.samples[figure] }
  }
  const ourEntry = async ({ workload, figure }) =>
    (await entryOf(workload, figure, contestants.ours)) ?? { problem: "not on this store" }

  const ours = await ourEntry(row)
  const baseline = row.baseline && { label: row.baseline.label, ...(await ourEntry(row.baseline)) }
  const peers = []
  for (const peer of row.peers ? contestants.peers : []) {
    const entry = await entryOf(row.peers, row.figure, peer)
    if (entry) peers.push({ engine: peer.engine, variant: peer.variant, ...entry })
  }

  const { id, title, unit, higherIsBetter = false, target } = row
  const figures = { higherIsBetter, ours, baseline, peers }
  const ratio = ratioOf(figures)
  return { id, title, unit, ...figures, ratio, target, verdict: verdictOf(target, figures, ratio) }
}
