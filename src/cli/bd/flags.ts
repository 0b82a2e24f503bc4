// Flags that several commands on beads share.
import * as flag from "../frontend/flag.ts"

export const priority: flag.Flag<number | undefined> = flag.decoded(
  "-p, --priority N",
  "From 0, the most urgent, to 4",
  "a number from 0 to 4",
  (value) => (/^p?[0-4]$/i.test(value) ? Number(value.at(-1)) : undefined),
)

export const FILTERS = {
  assignee: flag.text("-a, --assignee NAME", "Only beads assigned to NAME"),
  unassigned: flag.boolean("-u, --unassigned, --no-assignee", "Only beads assigned to nobody"),
  types: flag.commaList("-t, --type TYPES", "Only these types"),
  excludeTypes: flag.commaList("--exclude-type TYPES", "Leave out these types"),
  labels: flag.commaList("-l, --label LABELS", "Only beads with all of these labels"),
  excludeLabels: flag.commaList("--exclude-label LABELS", "Leave out beads with any of these labels"),
  metadata: flag.list("--metadata-field KEY[=VALUE]", "Only beads with this metadata"),
  order: flag.choice("--sort ORDER", "The order", ["priority", "oldest", "newest"]),
}

export const limit = (fallback: number): flag.Flag<number | undefined> =>
  flag.count("-n, --limit N", `At most N beads; 0 is no limit (default: ${fallback})`)
