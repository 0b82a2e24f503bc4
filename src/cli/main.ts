import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { type Resolved, resolve } from "./frontend/resolve.ts"
import { runCommand, tokensOf } from "./frontend/run.ts"
import { root } from "./root.ts"

/** What a shell reports for a process that each signal ended. */
const SIGNAL_EXITS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 }
const BROKEN_PIPE_EXIT = 141

interface Finished {
  readonly exitCode: number
  /** Tells the code cache which code has run. It holds none of the user's text. */
  readonly shape: ReadonlyArray<string>
}

/** Packs are read only for a word that names no built-in command, so they can neither shadow nor slow one. */
const fromPack = async (builtIn: Resolved): Promise<Resolved | undefined> => {
  const isHelp = builtIn.path[0] === "help"
  if (builtIn.path.length > (isHelp ? 1 : 0)) return undefined
  const [word] = tokensOf(builtIn).positionals
  if (word === undefined || Object.hasOwn(root.subcommands!, word)) return undefined
  return (await import("./pack/dispatch.ts")).resolvePackCommand(isHelp ? [...builtIn.rest, "--help"] : builtIn.rest)
}

/** Runs one command line. A signal interrupts it, so that its finalizers run; a second one ends the process. */
export const main = async (argv: ReadonlyArray<string>): Promise<Finished> => {
  const builtIn = await resolve(root, argv.length === 1 && argv[0] === "--version" ? ["version"] : argv)
  const resolved = (await fromPack(builtIn)) ?? builtIn
  const tokens = tokensOf(resolved)

  let signalExit: number | undefined
  const interruption = new AbortController()
  for (const [signal, exitCode] of resolved.command.ownsSignals ? [] : Object.entries(SIGNAL_EXITS)) {
    process.on(signal, () => {
      if (signalExit !== undefined) process.exit(exitCode)
      signalExit = exitCode
      interruption.abort()
    })
  }

  const exit = await Effect.runPromiseExit(runCommand(resolved, tokens), { signal: interruption.signal })
  const exitCode = Exit.isSuccess(exit) ? exit.value : (signalExit ?? BROKEN_PIPE_EXIT)
  return { exitCode, shape: [...builtIn.path, ...[...tokens.values.keys()].toSorted(), String(exitCode)] }
}
