import * as Context from "effect/Context"

export interface ProcessSpec {
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  /** The whole environment. */
  readonly env: Readonly<Record<string, string | undefined>>
  /** Marks the process and all that it starts, so that they can be found after this process has died. */
  readonly tag: string
  readonly timeoutMs: number | undefined
  readonly signal: AbortSignal
  /** How much of the end of each stream to keep. */
  readonly keepBytes: number
}

export type ProcessResult =
  | { readonly ended: "unstarted"; readonly code: string | undefined; readonly message: string }
  | {
      readonly ended: "exited" | "timeout" | "aborted"
      /** 128 plus the signal's number, if a signal ended it. */
      readonly exitCode: number
      readonly stdout: string
      readonly stderr: string
      /** Whether the start of standard output was dropped. */
      readonly truncated: boolean
    }

export interface ProcessesService {
  /** On a timeout or an abort, this resolves once the whole process tree has ended. */
  run(spec: ProcessSpec): Promise<ProcessResult>
  /** Ends the process trees on this machine that carry any of these tags. */
  end(tags: ReadonlyArray<string>): Promise<void>
}

export class Processes extends Context.Tag("gascity/Processes")<Processes, ProcessesService>() {}
