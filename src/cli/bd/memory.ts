import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { memoryKey, readMemories, setMemory } from "../../city/beads/settings.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { anyWorkspace, creating, currentWorkspace, reading, updating } from "../layers.ts"
import { columns, print, printJson } from "../output.ts"
import { confirm } from "./confirm.ts"

const current = Effect.flatMap(currentWorkspace, (workspace) => reading(workspace, readMemories(workspace.place)))

const noMemory = (key: string): Refusal =>
  new Refusal("not_found", `no memory has the key "${key}". See: gc bd memories`)

export const remember: Command = command({
  summary: "Keep something for gc bd prime to tell every later session",
  examples: ['gc bd remember "The tests need Docker" --key tests'],
  args: { text: argument.required("text") },
  flags: {
    named: flag.text("--key KEY", "Its name, by which it is replaced (default: its first words)"),
    json: flag.json,
  },
  run: ({ text, named, json }) =>
    Effect.gen(function* () {
      const [workspace, key] = [yield* currentWorkspace, named || memoryKey(text)]
      const before = yield* creating(workspace, setMemory(workspace.place, key, text))
      const action = before === undefined ? "remembered" : "updated"
      yield* confirm(json, { key, value: text, action }, `✓ Memory ${key} ${action}`)
    }),
})

export const forget: Command = command({
  summary: "Remove a memory",
  examples: ["gc bd forget tests"],
  args: { key: argument.required("key") },
  flags: { json: flag.json },
  run: ({ key, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const before = yield* updating(workspace, setMemory(workspace.place, key, undefined))
      return yield* before === undefined ? noMemory(key) : confirm(json, { key, deleted: "true" }, `✓ Forgot ${key}`)
    }),
})

export const recall: Command = command({
  summary: "Print a memory",
  examples: ["gc bd recall tests"],
  args: { key: argument.required("key") },
  flags: { json: flag.json },
  run: ({ key, json }) =>
    Effect.gen(function* () {
      const value = (yield* current).get(key)
      if (value === undefined) return yield* noMemory(key)
      return yield* json ? printJson({ key, value, found: true }) : print(value)
    }),
})

export const memories: Command = command({
  summary: "List memories, or those that hold some text",
  examples: ["gc bd memories docker"],
  args: { text: argument.optional("text") },
  flags: { json: flag.json },
  run: ({ text = "", json }) =>
    Effect.flatMap(current, (all) => {
      const found = [...all].filter((entry) => entry.some((part) => part.toLowerCase().includes(text.toLowerCase())))
      return json
        ? printJson(Object.fromEntries(found))
        : print(found.length > 0 ? columns(found) : "No memories found.")
    }),
})

const GUIDE = `# Working with beads

Work here is tracked as beads. Keep tasks, findings and follow-ups in them, where the next session can find them.

- \`bd ready\` lists what can be started, and \`bd show ID\` gives one bead in full.
- \`bd update ID --claim\` takes a bead. If that fails, somebody else has it: pick another.
- \`bd create "Title" -d "Why, and what is to be done" -t task -p 2\` adds one. Priority 0 is the most urgent, 4 the least.
- \`bd dep add ID BLOCKER\` makes a bead wait for another.
- \`bd comment ID "Text"\` records what you found. \`bd search TEXT\` finds beads by title.
- \`bd close ID --reason "What was done"\` finishes one. To fail a workflow's step, first \`bd update ID --set-metadata gc.outcome=fail\`.
- \`bd remember "Text"\` keeps a lesson, which every later session is shown here.

Each change is saved as it is made, so there is nothing to sync. Add \`--json\` for output that a script can read.`

export const prime: Command = command({
  summary: "Print how to work with beads, and the memories, for an agent",
  examples: ["gc bd prime"],
  run: () =>
    Effect.gen(function* () {
      const workspace = yield* anyWorkspace
      const all = [...(yield* reading(workspace, readMemories(workspace.place)))]
      const kept = all.map(([key, text]) => `### ${key}\n\n${text.trim()}`)
      yield* print([GUIDE, ...(kept.length > 0 ? ["## Memories", ...kept] : [])].join("\n\n"))
    }),
})
