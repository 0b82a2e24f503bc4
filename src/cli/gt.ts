// What the `gt` launcher runs: all of gc, with Gas Town's meaning for the few commands where the two differ.
import type { Command } from "./frontend/command.ts"

/** The same command, as if it had also been given these. */
const given = (command: Command, more: (input: Readonly<Record<string, unknown>>) => object): Command => ({
  ...command,
  run: (input) => command.run!({ ...input, ...more(input) }),
})

export const gt = (root: Command): Command => {
  const { gt: _self, ...all } = root.subcommands!
  const formula = async (): Promise<Command> => {
    const group = await all["formula"]!()
    const list = async (): Promise<Command> => given(await group.subcommands!["list"]!(), () => ({ long: true }))
    return { ...group, subcommands: { ...group.subcommands, list } }
  }
  return {
    ...root,
    summary: "Run a command as Gas Town spells it",
    examples: ["gc gt resume --list", "gc gt mol status"],
    subcommands: {
      ...all,
      formula,
      resume: async () => (await import("./session/park.ts")).resume,
      prime: async () => given(await all["prime"]!(), ({ hook }) => ({ context: !hook })),
      handoff: async () =>
        given(await all["handoff"]!(), ({ subject, auto }) => ({
          force: true,
          subject: subject ?? (auto ? "" : "Handoff"),
        })),
    },
  }
}
