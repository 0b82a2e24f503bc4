// How a city's services are doing on this machine, and asking for one to be restarted.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { Queue } from "../../queue/queue.ts"
import type { Composition } from "../config/composition.ts"
import { watchFiles } from "../config/watch.ts"
import { hostOf, servingHosts } from "../sessions/read.ts"
import { within } from "../supervisor/launch.ts"
import { type Report, boardOf, postRequest, readReport } from "./board.ts"
import { type Service, declaredServices, isRunnable, logOf } from "./declared.ts"

export interface ServiceStatus extends Service, Partial<Omit<Report, "state">> {
  readonly state: Report["state"] | "stopped" | "config_error"
  /** Whether it wants to be reached from outside, which nothing here provides. */
  readonly isUnpublished: boolean
}

export const isServedHere = (cityPath: string): Effect.Effect<boolean, GcError, Queue> =>
  Effect.map(servingHosts, (hosts) => hosts.some(({ host }) => host === hostOf(cityPath)))

const stateOf = (cityPath: string, service: Service, isServed: boolean): Pick<ServiceStatus, "state" | "reason"> => {
  if (service.problem) return { state: "config_error", reason: service.problem }
  if (!isRunnable(service))
    return { state: "stopped", reason: "a workflow service needs an HTTP server, and gc has none" }
  if (!isServed) return { state: "stopped", reason: 'the city is not running here. "gc start" starts it' }
  return readReport(cityPath, service.name) ?? { state: "starting" }
}

export const serviceStatuses = (composition: Composition, isServed: boolean): Array<ServiceStatus> =>
  declaredServices(composition).map((service) => ({
    ...service,
    ...stateOf(composition.city.path, service, isServed),
    isUnpublished: service.visibility !== "private" || service.publishMode === "direct",
  }))

export const serviceNamed = (services: ReadonlyArray<ServiceStatus>, name: string): ServiceStatus => {
  const found = services.find((service) => service.name === name)
  if (found) return found
  const names = services.map((service) => service.name)
  throw new Refusal("not_found", `the city has no service "${name}".${didYouMean(name, names)}`)
}

const RESTART_MS = 45_000

/** Succeeds once its new process is ready. */
export const restartService = (cityPath: string, service: ServiceStatus): Effect.Effect<void, GcError> =>
  Effect.gen(function* () {
    const { name, state, reason } = service
    if (state === "stopped" || state === "config_error")
      return yield* new Refusal("conflict", `${name} cannot be restarted: ${reason}`)
    const [id, changed] = [orderedId("restart"), yield* Effect.makeLatch()]
    yield* attempt(() => postRequest(cityPath, name, id))
    yield* watchFiles([boardOf(cityPath)], /\.json$/, () => changed.unsafeOpen(), { warn: () => {} })
    for (;;) {
      yield* changed.close
      const report = readReport(cityPath, name)
      // Ids are in the order of time, and a later request stands for this one too.
      if (report && (report.request ?? "") >= id) {
        if (report.state === "ready") return
        if (report.reason)
          return yield* new Refusal("conflict", `${name} was restarted, but ${report.reason}. See ${logOf(service)}.`)
      }
      yield* changed.await
    }
  }).pipe(Effect.scoped, (waiting) =>
    within(waiting, RESTART_MS, 'it has not restarted yet. See "gc supervisor logs".'),
  )
