// Check scripts, and the other thing that a control asks of the file system: whether an attempt left its artifacts.
import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import { delimiter, dirname, isAbsolute, join, relative, resolve, sep } from "node:path"
import { formatDuration } from "../../base/duration.ts"
import { ConvergenceKey, Key } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import { redactTail } from "../../base/secrets.ts"
import type { Check, Convergence } from "../../formula/plan.ts"
import type { Judgement } from "../control/check.ts"
import { requiredArtifacts } from "../control/retry.ts"
import type { ProcessesService, ProcessResult } from "../processes.ts"
import type { RunSettings } from "../run.ts"
import { withTools } from "../tools.ts"
import { type Claim, type Result, tagOf, workDirOf } from "./claim.ts"
import { type Environment, inherited, namedWorkDir, stepEnvironment, type Variables } from "./environment.ts"
import { clip } from "./result.ts"

const DEFAULT_TIMEOUT_MS = 5 * 60_000
/** EX_TEMPFAIL: the script could not judge. */
const NO_VERDICT = 75
const KEPT_CHARS = 4096

const isUnder = (path: string, dir: string): boolean => {
  if (!existsSync(dir)) return false
  const way = relative(realpathSync(dir), realpathSync(path))
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way)
}

/** The script to run, or why there is none. In a city it must lie in the city, its rig or its packs. */
export const locateScript = (
  { dir, city, scriptRoots = [] }: RunSettings["place"],
  workDir: string | undefined,
  path: string,
): { readonly script: string } | { readonly problem: string } => {
  const homes = [...new Set([workDir ?? dir, dir])]
  const script = homes.map((home) => resolve(home, path)).find((candidate) => existsSync(candidate))
  if (script === undefined) return { problem: `The check script ${path} does not exist in ${homes.join(" or ")}.` }
  if (
    city !== undefined &&
    ![...(isAbsolute(path) ? [dir] : homes), city, ...scriptRoots].some((root) => isUnder(script, root))
  ) {
    return { problem: `The check script ${script} is outside the city, its rig and its packs.` }
  }
  try {
    accessSync(script, constants.X_OK)
    return statSync(script).isFile() ? { script } : { problem: `The check script ${script} is not a file.` }
  } catch {
    return { problem: `The check script ${script} is not executable. Run: chmod +x ${script}` }
  }
}

/** What `gc` needs to reach the worker's store: its address, and whatever a driver reads to log in to a server. */
const storeEnvironment = (env: Environment): Environment => {
  const store = env["GC_STORE_URL"] ?? ""
  const isNeeded = (name: string): boolean =>
    name === "GC_STORE_URL" ||
    (name === "NODE_EXTRA_CA_CERTS" && store.includes("://")) ||
    (/^PG[A-Z_]+$/.test(name) && /^postgres/i.test(store))
  return Object.fromEntries(Object.entries(env).filter(([name]) => isNeeded(name)))
}

/** A city's scripts come from packs, so they get only the way to a few programs, and to the store. */
const bareEnvironment = (city: string, env: Environment): Environment => {
  const path = (env["PATH"] ?? "").split(delimiter).filter(isAbsolute)
  const tools = ["bd", "gc", "jq", "git"].flatMap((tool) => path.find((dir) => existsSync(join(dir, tool))) ?? [])
  return {
    PATH: [...new Set([...tools, dirname(process.execPath), "/usr/local/bin", "/usr/bin", "/bin"])].join(delimiter),
    HOME: city,
    TMPDIR: tmpdir(),
    GC_HOME: env["GC_HOME"] ?? join(homedir(), ".gc"),
    ...storeEnvironment(env),
  }
}

const TIMEOUT_RETRIES = 3

const onTimeout = ({ step: { action }, reruns }: Claim["bead"]): Judgement["verdict"] => {
  const chosen = (action.kind === "check" && action.convergence?.onTimeout) || "iterate"
  return (
    {
      iterate: "fail",
      retry: reruns < TIMEOUT_RETRIES ? "unjudged" : "fail",
      manual: "ask",
      terminate: "stop",
    } as const
  )[chosen]
}

/** The scripts of a convergence loop know it by its root, and the iteration as its wisp. */
const convergenceEnvironment = ({ owners, round, run, bead }: Claim, { role, hybrid }: Convergence): Environment => {
  const [iteration, loop] = role === "loop" ? [round!, bead] : [owners[0]!, owners[1]!]
  const said = iteration.metadata[ConvergenceKey.agentVerdict]?.trim().toLowerCase()
  return {
    GC_BEAD_ID: run.id,
    GC_WISP_ID: iteration.id,
    GC_ITERATION: String(iteration.step.round),
    GC_MAX_ITERATIONS: loop.metadata[Key.maxAttempts],
    ...(hybrid && { GC_AGENT_VERDICT: said === "approve" || said === "approve-with-risks" ? said : "block" }),
  }
}

const judge = ({ bead }: Claim, ran: ProcessResult, timeoutMs: number, { secrets }: Variables): Judgement => {
  if (ran.ended === "unstarted") return { verdict: "unjudged", reason: ran.message }
  const { exitCode } = ran
  const shown = (text: string): string => clip(redactTail(text, secrets, LIMITS.logBytes), KEPT_CHARS)
  const [stdout, reason] = [shown(ran.stdout), shown(ran.stderr)]
  if (ran.ended === "timeout") {
    return {
      verdict: onTimeout(bead),
      timedOut: true,
      stdout,
      reason: `${reason}\nThe check timed out after ${formatDuration(timeoutMs)}.`.trimStart(),
    }
  }
  const holds = String(exitCode) === bead.metadata[Key.checkHoldExitCode]?.trim()
  const verdict = exitCode === 0 ? "pass" : holds ? "stop" : exitCode === NO_VERDICT ? "unjudged" : "fail"
  return { verdict, reason, stdout, exitCode }
}

export const runCheckScript = async (
  processes: ProcessesService,
  claim: Claim,
  check: Check,
  variables: Variables,
  signal: AbortSignal,
): Promise<Result> => {
  const found = locateScript(claim.run.settings.place, namedWorkDir(claim), check.path!)
  if ("problem" in found) return { kind: "check", judgement: { verdict: "broken", reason: found.problem } }
  const { dir, city } = claim.run.settings.place
  const timeoutMs = check.timeoutMs ?? DEFAULT_TIMEOUT_MS
  const ran = await processes.run({
    program: found.script,
    args: [],
    cwd: namedWorkDir(claim) ?? dir,
    env: withTools({
      ...(city === undefined ? inherited(variables.ambient) : bareEnvironment(city, variables.ambient)),
      ...variables.configured,
      ...(await stepEnvironment(claim)),
      ...(check.convergence && convergenceEnvironment(claim, check.convergence)),
    }),
    tag: tagOf(claim.bead),
    timeoutMs,
    signal,
    keepBytes: LIMITS.logBytes,
  })
  return ran.ended === "aborted"
    ? { kind: "interrupted" }
    : { kind: "check", judgement: judge(claim, ran, timeoutMs, variables) }
}

export const checkArtifacts = ({ bead, round, owners, source, run }: Claim): Result => {
  const workDir = resolve(
    run.settings.place.dir,
    workDirOf([round!, bead, ...owners, ...(source ? [source] : [])]) ?? ".",
  )
  const values: Record<string, string> = { worktree: workDir, root: run.id, attempt: String(round!.step.round) }
  const problemWith = (template: string): string | undefined => {
    const path = resolve(
      workDir,
      template.replaceAll(/\{(worktree|root|attempt)\}/g, (_, name: string) => values[name]!),
    )
    if (!existsSync(path) || !isUnder(path, workDir)) return "missing_required_artifact"
    const stat = statSync(path)
    return stat.isFile() && stat.size > 0 ? undefined : "empty_required_artifact"
  }
  return { kind: "artifacts", problem: requiredArtifacts(round!.metadata).map(problemWith).find(Boolean) }
}
