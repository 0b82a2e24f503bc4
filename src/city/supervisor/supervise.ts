// The supervisor: the registered cities, and what each call on the socket does to them.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { type GcError, Refusal, messageOf } from "../../base/errors.ts"
import { hostOf } from "../sessions/read.ts"
import { takeControl } from "./control.ts"
import { withSecretsFile, withoutCaller } from "./environment.ts"
import type { Handlers, Handover } from "./protocol.ts"
import { type Registration, readRegistry, register } from "./registry.ts"
import { type Landlord, Tenant } from "./tenant.ts"
import { CityThread } from "./thread.ts"

/** The gc that this is. */
export interface Self {
  readonly home: string
  /** Its script. */
  readonly program: string
  /** Its version and commit. */
  readonly build: string
  readonly env: NodeJS.ProcessEnv
}

export interface Supervision {
  readonly handover: Handover
  readonly log: (message: string) => void
  /** Called once the socket answers. */
  readonly ready: () => void
}

/** Set by the unit that `gc supervisor install` writes. */
export const MANAGED = "GC_SUPERVISOR_SERVICE"

/** Tells a service manager that trying again is of no use. */
export const ALREADY_RUNNING_EXIT = 3

const errorsOf = async (work: ReadonlyArray<readonly [Tenant, Promise<unknown>]>): Promise<Array<string>> => {
  const each = work.map(([{ name }, done]) => done.then(() => []).catch((error) => `${name}: ${messageOf(error)}`))
  return (await Promise.all(each)).flat()
}

/** Serves until it is told to end, or is interrupted, which leaves the sessions running. False if another does. */
export const supervise = (self: Self, { handover, log, ready }: Supervision): Effect.Effect<boolean, GcError> =>
  Effect.gen(function* () {
    const { home, program, build } = self
    const tenants = new Map<string, Tenant>()
    const ended = yield* Effect.makeLatch()
    const registry = yield* Effect.makeSemaphore(1)
    let stopping = false
    const landlord: Landlord = {
      open: (path, env, say) =>
        new CityThread(program, path, withSecretsFile(home, env ?? withoutCaller(self.env)), say),
      log,
    }
    const tenantOf = (entry: Registration): Tenant => {
      const tenant = tenants.get(entry.path) ?? new Tenant(entry, handover[entry.path], landlord)
      tenants.set(entry.path, tenant)
      tenant.name = entry.name
      return tenant
    }
    const refuseIfStopping = (): void => {
      if (stopping) throw new Refusal("closed", "the supervisor is stopping. Try again.")
    }
    const end = (why: string): void => {
      if (!stopping) log(why)
      stopping = true
      // After the answer has been sent.
      setImmediate(() => ended.unsafeOpen())
    }
    const reconcile = (): Promise<Array<string>> => {
      refuseIfStopping()
      const listed = new Set(readRegistry(home).map(tenantOf))
      return errorsOf(
        [...tenants.values()].map((tenant) => {
          if (!listed.has(tenant)) return [tenant, tenant.stop(undefined)]
          return [tenant, tenant.state?.state === "running" ? tenant.reload(false) : tenant.start(undefined, false)]
        }),
      )
    }

    const handlers: Handlers = {
      status: async () => {
        const cities = [...tenants.values()].flatMap(({ state }) => state ?? [])
        return { pid: process.pid, build, managed: self.env[MANAGED] === "1", stopping, cities }
      },
      handover: async ({ pid }) => {
        if (pid !== process.pid) return {}
        end("handing over to another supervisor; sessions run on")
        return Object.fromEntries([...tenants].flatMap(([path, { env }]) => (env ? [[path, env]] : [])))
      },
      wait: async ({ pid }) => (pid === process.pid ? new Promise(() => {}) : {}),
      shutdown: async ({ wait }) => {
        log("asked to stop, with every city's sessions")
        stopping = true
        const stop = async (tenant: Tenant): Promise<void> => {
          const wasListed = tenant.state !== undefined
          if (!(await tenant.stop(undefined)) && wasListed && hostOf(tenant.path) !== undefined)
            throw new Refusal("closed", 'it was not being served, so any sessions run on. "gc stop" ends them.')
        }
        const stopped = errorsOf([...tenants.values()].map((tenant) => [tenant, stop(tenant)]))
        void stopped.then((errors) => (errors.forEach(log), end("")))
        return wait ? stopped : []
      },
      reconcile: async () => reconcile(),
      start: async ({ name, path, env, restart }) => {
        const exit = await Effect.runPromiseExit(registry.withPermits(1)(register(home, { name, path })))
        if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
        refuseIfStopping()
        const tenant = tenantOf({ name, path })
        await tenant.start(env, restart)
        return { hasOtherPath: env !== undefined && env["PATH"] !== tenant.env?.["PATH"] }
      },
      stop: async ({ path, graceMs }) => ({ stopped: (await tenants.get(path)?.stop(graceMs)) ?? false }),
      reload: async ({ path, soft, wait }) => {
        refuseIfStopping()
        const tenant = tenants.get(path)
        if (!tenant?.state) throw new Refusal("closed", 'the city is not running. Start it with "gc start".')
        const reloaded = tenant.reload(soft)
        if (wait) return reloaded
        reloaded.catch(() => {})
        return { outcome: "accepted" }
      },
    }

    if (!(yield* takeControl(home, handlers, () => end("its socket was deleted; sessions run on")))) return false
    yield* Effect.addFinalizer(() =>
      Effect.promise(async () => {
        end("ending on a signal; sessions run on")
        await Promise.all([...tenants.values()].map((tenant) => tenant.leave()))
        log("supervisor ended")
      }),
    )
    log(`supervisor ${build} started with pid ${process.pid}`)
    // Each city logs its own trouble, so only the registry's is left.
    handlers.reconcile({}).catch((error: unknown) => log(messageOf(error)))
    ready()
    yield* ended.await
    return true
  }).pipe(Effect.scoped)
