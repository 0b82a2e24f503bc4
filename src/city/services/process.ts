// One life of a service's process, and asking it how it is.
import { spawn } from "node:child_process"
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { get } from "node:http"
import { connect } from "node:net"
import { join } from "node:path"
import type { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { messageOf } from "../../base/errors.ts"
import { sha256 } from "../../base/ids.ts"
import { redact, secretsIn } from "../../base/secrets.ts"
import { Processes } from "../../engine/processes.ts"
import type { City } from "../config/city.ts"
import { type Host, shellEnvironment } from "../environment.ts"
import { findProgram } from "../runtime/program.ts"
import { appendLog, stamped } from "../supervisor/log.ts"
import { type Service, logOf } from "./declared.ts"

/**
 * Runs the command beside a shell that waits on descriptor 3. The system closes that however its other end dies, and
 * the shell then ends the process group.
 */
const TETHER = `(
  read -r _ <&3; trap '' TERM; kill -TERM 0
  rm -f "$GC_SERVICE_SOCKET"; rmdir "\${GC_SERVICE_SOCKET%/*}"
  sleep 5; kill -KILL 0
) >/dev/null 2>&1 &
exec "$@" 3<&-`

const LONGEST_LINE = 2 ** 16
const PROBE_MS = 2000

export interface Life {
  readonly pid: number | undefined
  readonly socket: string
  /** Says how it ended. */
  readonly ended: Promise<string>
}

const eachLine = (stream: Readable, heard: (line: string) => void): void => {
  let rest = ""
  stream.setEncoding("utf8").on("data", (more: string) => {
    const lines = (rest + more).split("\n")
    rest = lines.pop()!.slice(0, LONGEST_LINE)
    for (const line of lines) heard(line)
  })
  stream.on("close", () => rest && heard(rest))
}

const variablesOf = (city: City, host: Host, { name, stateRoot, visibility }: Service, socket: string) =>
  shellEnvironment({ city, rig: undefined }, host, {
    GC_SERVICE_NAME: name,
    GC_SERVICE_SOCKET: socket,
    GC_SERVICE_STATE_ROOT: stateRoot,
    GC_SERVICE_RUN_ROOT: join(stateRoot, "run"),
    GC_SERVICE_SECRETS_DIR: join(stateRoot, "secrets"),
    GC_SERVICE_URL_PREFIX: `/v0/city/${city.name}/svc/${name}`,
    GC_SERVICE_PUBLIC_URL: "",
    GC_SERVICE_VISIBILITY: visibility,
    GC_PUBLISHED_SERVICES_DIR: join(city.path, ".gc", "services", ".published"),
  })

const start = (city: City, host: Host, service: Service, socket: string, tag: string) => {
  const { name, stateRoot, directory: cwd, command } = service
  for (const part of ["data", "run", "logs", "secrets"])
    mkdirSync(join(stateRoot, part), { recursive: true, mode: 0o700 })
  chmodSync(join(stateRoot, "secrets"), 0o700)
  const variables = variablesOf(city, host, service, socket)
  if (!findProgram(command[0]!, variables["PATH"], cwd)) throw new Error(`${command[0]} is missing, or not executable`)
  const child = spawn("/bin/sh", ["-c", TETHER, name, ...command], {
    cwd,
    env: { ...variables, GC_PROCESS_TAG: tag },
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  })
  const secrets = secretsIn(host.env, variables)
  for (const stream of [child.stdout!, child.stderr!])
    eachLine(stream, (line) => appendLog(logOf(service), stamped(`${name}: ${redact(line, secrets)}`)))
  const ended = new Promise<string>((resolve) => {
    child.on("error", ({ message }) => resolve(`could not be started: ${message}`))
    child.on("exit", (code, signal) => resolve(signal ? `was ended by ${signal}` : `exited with ${code}`))
  })
  return { pid: child.pid, socket, ended, cut: (): void => void child.stdio[3]?.destroy() }
}

/** It lives until the scope closes. The failure is why it could not start. */
export const launch = (
  city: City,
  host: Host,
  service: Service,
): Effect.Effect<Life, string, Processes | Scope.Scope> =>
  Effect.gen(function* () {
    const processes = yield* Processes
    const tag = `service-${sha256(`${city.path}\n${service.name}`).slice(0, 16)}`
    const endAll = Effect.promise(() => processes.end([tag]))
    const tried = <A>(body: () => A) =>
      Effect.try({ try: body, catch: (error) => `could not be started: ${messageOf(error)}` })
    // What an earlier supervisor left may still be on its way out, or may have left the group.
    yield* endAll
    // A socket's path has room for about 100 bytes, which a city's own may use up.
    const directory = yield* Effect.acquireRelease(
      tried(() => mkdtempSync("/tmp/gc-service-")),
      (made) => Effect.sync(() => rmSync(made, { recursive: true, force: true })),
    )
    return yield* Effect.acquireRelease(
      tried(() => start(city, host, service, join(directory, "http.sock"), tag)),
      ({ cut }) => Effect.map(endAll, cut),
    )
  })

/** Fails with what is wrong. */
export const probe = (socket: string, path: string | undefined): Effect.Effect<void, string> =>
  Effect.async<void, string>((resume) => {
    const answer = (trouble?: string): void => {
      link.destroy()
      resume(trouble ? Effect.fail(trouble) : Effect.void)
    }
    const link = path
      ? get({ socketPath: socket, path, agent: false }, ({ statusCode = 0 }) =>
          answer(statusCode >= 200 && statusCode < 300 ? undefined : `${path} answers with ${statusCode}`),
        )
      : connect(socket, () => answer())
    link.on("error", ({ code }: NodeJS.ErrnoException) => answer(`$GC_SERVICE_SOCKET gives no answer (${code})`))
    return Effect.sync(() => void link.destroy())
  }).pipe(Effect.timeoutFail({ duration: PROBE_MS, onTimeout: () => "it does not answer in time" }))
