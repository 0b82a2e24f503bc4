// Runs git so that it runs nothing from a repository, asks nobody anything, and shows no secret.
import { randomUUID } from "node:crypto"
import { devNull } from "node:os"
import * as Effect from "effect/Effect"
import { withoutCredentials } from "../credentials.ts"
import { attemptToEnd } from "../../base/attempt.ts"
import { readText } from "../../base/document.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { type ProcessResult, type ProcessSpec, Processes, type ProcessesService } from "../../engine/processes.ts"
import { type Credential, DEFAULT_USERNAME, allCredentials, credentialFor } from "./credentials.ts"
import { localPath } from "./graph.ts"

export interface Git {
  /** The output of a command that needs no network. Throws a `Refusal` with git's words if it fails. */
  local(cwd: string, ...args: ReadonlyArray<string>): Promise<string>
  /** The same, with the credential for `url`. */
  remote(url: string, cwd: string, ...args: ReadonlyArray<string>): Promise<string>
}

interface Access {
  readonly settings?: ReadonlyArray<string>
  readonly env?: Readonly<Record<string, string>>
}

type Run = (command: Pick<ProcessSpec, "program" | "args" | "cwd" | "env">) => Promise<ProcessResult>

const TIMEOUT_MS = 10 * 60_000
const OUTPUT_BYTES = 64 * 2 ** 20

const SETTINGS = [`core.hooksPath=${devNull}`, "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"]

/** Processes get no terminal, so ssh cannot ask either. */
const UNATTENDED = {
  GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GIT_OPTIONAL_LOCKS: "0",
  LC_ALL: "C",
}

/** Set when gc is called from a git hook, where they would point every command at the caller's repository. */
const CALLERS_REPOSITORY =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|SHALLOW_FILE|GRAFT_FILE|QUARANTINE_PATH|.*OBJECT_DIRECTOR.*)$/

const tokenOf = async (run: Run, { kind, pointer, match }: Credential, cityPath: string): Promise<string> => {
  const ask = async (): Promise<string | undefined> => {
    const result = await run({ program: "sh", args: ["-c", pointer], cwd: cityPath, env: process.env })
    return result.ended === "exited" && result.exitCode === 0 ? result.stdout : undefined
  }
  const read = (): string => readText(localPath(pointer, cityPath, cityPath))
  const token = (kind === "helper" ? await ask() : kind === "token_file" ? read() : process.env[pointer])?.trim()
  if (token && !/[\0\r\n]/.test(token)) return token
  const where = kind === "helper" ? "its helper" : pointer
  throw new Refusal("not_found", `the credential for ${match} needs a token of one line, and ${where} gave none.`)
}

/** A helper for this host alone, so that a redirect is told nothing. It replaces the user's, which might save the token. */
const helperFor = (url: string, script: string): Array<string> => [
  "credential.helper=",
  `credential.${/^[a-z]+:\/\/[^/=]*/.exec(url)![0]}.helper=!f() { test "$1" = get || return 0; ${script}; }; f`,
]

/** Secrets travel in the environment, which other users cannot read as they can a command line. */
const accessTo = async (run: Run, url: string, cityPath: string): Promise<Access> => {
  const rule = credentialFor(allCredentials(cityPath), url)
  if (rule?.kind === "ssh_key_file") {
    const GIT_SSH_COMMAND = 'ssh -i "$GC_GIT_KEY" -o IdentitiesOnly=yes -o BatchMode=yes'
    return { env: { GIT_SSH_COMMAND, GC_GIT_KEY: localPath(rule.pointer, cityPath, cityPath) } }
  }
  if (rule) {
    return {
      settings: helperFor(url, String.raw`printf 'username=%s\npassword=%s\n' "$GC_GIT_USER" "$GC_GIT_TOKEN"`),
      env: { GC_GIT_USER: rule.username || DEFAULT_USERNAME, GC_GIT_TOKEN: await tokenOf(run, rule, cityPath) },
    }
  }
  if (!process.env["GC_GIT_CREDENTIAL_COMMAND"] || !/^https?:/.test(url)) return {}
  const script = `echo username=${DEFAULT_USERNAME}; sh -c "$GC_GIT_CREDENTIAL_COMMAND"`
  return { settings: [...helperFor(url, script), "credential.useHttpPath=true"] }
}

const failure = (result: ProcessResult, token: string | undefined): Refusal => {
  if (result.ended === "unstarted") return new Refusal("not_found", result.message)
  if (result.ended === "timeout") return new Refusal("limit_exceeded", `git took over ${TIMEOUT_MS / 60_000} minutes.`)
  const said = withoutCredentials(token ? result.stderr.replaceAll(token, "***") : result.stderr).trim()
  const isDenied = /Authentication failed|could not read (Username|Password)|Permission denied \(|error: 40[13]/.test(
    said,
  )
  const hint = isDenied ? '\nIf the repository is private, see "gc import credential add --help".' : ""
  return new Refusal("not_found", `git failed: ${said.split("\n\n")[0]}${hint}`)
}

const gitFor = (processes: ProcessesService, signal: AbortSignal, cityPath: string): Git => {
  const run: Run = (command) =>
    processes.run({ ...command, signal, tag: randomUUID(), timeoutMs: TIMEOUT_MS, keepBytes: OUTPUT_BYTES })
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !CALLERS_REPOSITORY.test(name)))

  const git = async ({ settings = [], env }: Access, cwd: string, args: ReadonlyArray<string>): Promise<string> => {
    signal.throwIfAborted()
    const options = [...SETTINGS, ...settings].flatMap((setting) => ["-c", setting])
    const result = await run({
      program: "git",
      args: [...options, ...args],
      cwd,
      env: { ...inherited, ...UNATTENDED, ...env },
    })
    signal.throwIfAborted()
    if (result.ended === "exited" && result.exitCode === 0) return result.stdout.trim()
    throw failure(result, env?.["GC_GIT_TOKEN"])
  }
  return {
    local: (cwd, ...args) => git({}, cwd, args),
    remote: async (url, cwd, ...args) => git(await accessTo(run, url, cityPath), cwd, args),
  }
}

/** An interruption stops git, and waits for `body` to clear up after it. */
export const withGit = <A>(cityPath: string, body: (git: Git) => Promise<A>): Effect.Effect<A, GcError, Processes> =>
  Effect.flatMap(Processes, (processes) => attemptToEnd((signal) => body(gitFor(processes, signal, cityPath))))

/** Nothing, in place of git's refusal. */
export const unlessRefused = <A>(work: Promise<A>): Promise<A | undefined> =>
  work.catch((error: unknown) => {
    if (error instanceof Refusal && error.code === "not_found") return undefined
    throw error
  })
