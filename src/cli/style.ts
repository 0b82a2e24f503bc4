// How text is laid out for people: colour and width, which only a terminal gets.
import { isatty } from "node:tty"
import { eastAsianWidth } from "get-east-asian-width"

const CODES = { good: 32, warn: 33, bad: 31, dim: 2 } as const
export type Tone = keyof typeof CODES

/** Escape sequences are taken out of all that is printed, so colour travels as a mark that no user's text can know. */
const SECRET = `\uFDD0${Math.random().toString(36).slice(2)}`
const MARK = new RegExp(`${SECRET}(\\d+);`, "g")

const hasColour = (): boolean => isatty(1) && !process.env["NO_COLOR"] && process.env["TERM"] !== "dumb"

export const paint = (tone: Tone, text: string): string =>
  hasColour() ? `${SECRET}${CODES[tone]};${text}${SECRET}0;` : text

export const withColour = (text: string): string => text.replace(MARK, "\x1b[$1m")
export const withoutColour = (text: string): string => text.replace(MARK, "")

const TONES: ReadonlyArray<readonly [Tone, RegExp]> = [
  ["good", /^(active|running|passed|approved|delivered)$/],
  ["warn", /^(blocked|draining|suspended|paused|unknown|backing off|unconfirmed|waiting_\w+)$/],
  ["bad", /^(failed|quarantined|dead|no_convergence)$/],
]

/** A state, in the colour that such a state has everywhere. */
export const paintState = (state: string): string => {
  const tone = TONES.find(([, words]) => words.test(state))?.[0]
  return tone ? paint(tone, state) : state
}

const cellsOf = (character: string): number =>
  /[\p{M}\p{Cf}]/u.test(character) ? 0 : eastAsianWidth(character.codePointAt(0)!)

const widthOf = (text: string): number => {
  if (/^[ -~]*$/.test(text)) return text.length
  let width = 0
  for (const character of withoutColour(text)) width += cellsOf(character)
  return width
}

/** The longest start of a text that is no wider than this, and at least one character. */
const head = (text: string, room: number): string => {
  let [taken, width] = ["", 0]
  for (const character of text) {
    if ((width += cellsOf(character)) > room && taken !== "") break
    taken += character
  }
  return taken
}

const cut = (text: string, room: number): string =>
  widthOf(text) <= room ? text : `${head(withoutColour(text), room - 1)}…`

const wrap = (text: string, room: number): Array<string> => {
  if (widthOf(text) <= room) return [text]
  const lines: Array<string> = []
  for (let rest = withoutColour(text); rest !== "";) {
    const most = head(rest, room)
    const space = most.length === rest.length ? -1 : rest.lastIndexOf(" ", most.length)
    lines.push(space > room / 3 ? rest.slice(0, space) : most)
    rest = rest.slice(lines.at(-1)!.length).trimStart()
  }
  return lines
}

const GAP = 2
/** Callers may put this much before each line. */
const INDENT = 4
const [NARROWEST, NARROWEST_LAST] = [12, 20]

/**
 * Lines with their cells aligned. On a terminal the last column wraps, and then the widest of the others are cut.
 * The first, which holds what is typed in the next command, is never cut.
 */
export const layOut = (rows: ReadonlyArray<ReadonlyArray<string>>): Array<string> => {
  const count = rows.reduce((most, row) => Math.max(most, row.length), 0)
  const widths = Array.from({ length: count }, (_, at) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[at] ?? "")), 0),
  )
  const last = widths.pop() ?? 0
  const screen = isatty(1) && process.stdout.columns > 0 ? process.stdout.columns - INDENT : Infinity
  const start = (): number => widths.reduce((sum, width) => sum + width + GAP, 0)
  while (screen - start() < Math.min(last, NARROWEST_LAST)) {
    const widest = Math.max(...widths.slice(1))
    if (widest <= NARROWEST) break
    widths[widths.indexOf(widest, 1)]!--
  }
  const room = Math.max(screen - start(), NARROWEST)
  return rows.flatMap((row) => {
    const cells = widths.map((width, at) => {
      const cell = cut(row[at] ?? "", width)
      return cell + " ".repeat(width + GAP - widthOf(cell))
    })
    return wrap(row[count - 1] ?? "", room).map((line, at) =>
      `${at === 0 ? cells.join("") : " ".repeat(start())}${line}`.trimEnd(),
    )
  })
}
