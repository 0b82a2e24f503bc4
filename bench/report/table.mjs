// The report as a Markdown table that is also aligned for a terminal.
import { PEER_ENGINES } from "../contestants.mjs"
import { bestOf } from "./score.mjs"

const NONE = "-"

const number = (value) =>
  value.toLocaleString("en-US", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 })

const figureCell = ({ problem, value }, label) => problem ?? (label ? `${number(value)} (${label})` : number(value))

const peerCell = ({ peers, higherIsBetter }, engine) => {
  const variants = peers.filter((peer) => peer.engine === engine)
  const shown = bestOf(variants, higherIsBetter) ?? variants[0]
  return shown ? figureCell(shown, shown.variant) : NONE
}

const lacksPeer = ({ peers, ratio }) => ratio !== null && peers.some(({ problem }) => problem)

const COLUMNS = {
  Row: ({ id }) => id,
  Work: ({ title }) => title,
  Unit: ({ unit }) => unit,
  "gascity-ts": ({ ours }) => figureCell(ours),
  ...Object.fromEntries(PEER_ENGINES.map((engine) => [engine, (row) => peerCell(row, engine)])),
  Baseline: ({ baseline }) => (baseline ? figureCell(baseline, baseline.label) : NONE),
  Ratio: (row) => (row.ratio === null ? NONE : `${number(row.ratio)}x${lacksPeer(row) ? "*" : ""}`),
  Target: ({ target }) => (target ? `${target.test} ${target.bound}${target.of === "ratio" ? "x" : ""}` : NONE),
  Result: ({ verdict }) => verdict ?? NONE,
}

const renderTable = (rows) => {
  const columns = Object.entries(COLUMNS)
    .map(([heading, cellOf]) => ({ heading, cells: rows.map(cellOf) }))
    .filter(({ cells }) => cells.some((cell) => cell !== NONE))
    .map(({ heading, cells }) => {
      const width = Math.max(...[heading, ...cells].map((text) => text.length))
      return [heading, "-".repeat(width), ...cells].map((text) => text.padEnd(width))
    })
  return columns[0].map((_, line) => `| ${columns.map((column) => column[line]).join(" | ")} |`)
}

export const renderReport = ({ store, reps, node, servers, cpu, cores, loadAtStart, rows, notes }) => {
  const setting = [
    `Store: ${store}`,
    `Node ${node}`,
    ...servers,
    `${cores} cores of ${cpu}`,
    `load ${number(loadAtStart)}`,
    `repetitions: ${reps}`,
  ]
  const footnotes = [
    ...(rows.some(lacksPeer) ? ["* A peer's variant is missing, so the ratio may be too high."] : []),
    ...notes,
  ]
  return [setting.join("; "), "", ...renderTable(rows), ...(footnotes.length > 0 ? ["", ...footnotes] : [])].join("\n")
}
