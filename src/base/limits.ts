/** Input past these is refused. `docs/formulas.md` lists them for users. */
export const LIMITS = {
  /** A formula, config or description file. */
  fileBytes: 16 * 2 ** 20,
  /** Steps in a formula after loops and expansions, and beads in a run. */
  steps: 250_000,
  /** Depth of children, loops, expansions and `extends`. */
  nesting: 32,
  /** A run's input, a step's output, and each text or metadata value of a bead. */
  valueBytes: 4 * 2 ** 20,
  /** Kept from each stream of a command or check script. */
  logBytes: 64 * 2 ** 10,
} as const
