// Checks of the store, and of what runs on it.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { importNotices, sitesWithData } from "../exchange/notice.ts"
import { isServedHere, serviceStatuses } from "../services/status.ts"
import { pingStore, verifyStore } from "../storage/inspect.ts"
import { readRegistry } from "../supervisor/registry.ts"
import { type Check, NEEDS_CONFIG, NEEDS_STORE, fine, verdictOn } from "./check.ts"

const RESTORE = 'If it is damaged, "gc storage restore FILE" brings back a backup.'

const store: Check = {
  name: "beads-store",
  description: "The store answers, and has a format that this gc reads",
  advice: `Check [storage] url, and that its server is up. ${RESTORE}`,
  run: ({ roster, workspace }) =>
    Effect.gen(function* () {
      if (!roster) return NEEDS_CONFIG
      const { name, exists } = yield* pingStore(yield* workspace)
      return fine(`${name} ${exists ? "answers" : "is not made yet. The first write makes it"}`)
    }),
}

const integrity: Check = {
  name: "store-integrity",
  description: "Every page of the store is sound, and no row refers to a missing one",
  advice: `${RESTORE} "gc bd export" may still save the newer beads first.`,
  onRequest: true,
  run: ({ workspace }) =>
    Effect.map(Effect.flatMap(workspace, verifyStore), (faults) => verdictOn(faults, "error", "no damage was found")),
}

const beadsData: Check = {
  name: "beads-import",
  description: "No data from Beads has been left out of the store",
  advice: "Run the command that is named.",
  run: ({ status, workspace, reading }) =>
    Effect.gen(function* () {
      if ((yield* status).store === undefined) return NEEDS_STORE
      const found = yield* workspace
      const sites = sitesWithData(found)
      const notices = sites.length > 0 ? yield* reading(found, importNotices(sites)) : []
      return verdictOn(
        notices.map((notice) => notice.replace(/^warning: /, "")),
        "warning",
        "nothing waits to be imported",
      )
    }),
}

const controller: Check = {
  name: "controller",
  description: "A city that was started is being served",
  advice: 'Run "gc start", or "gc stop" if it should stay stopped. "gc supervisor logs" says what went wrong.',
  run: ({ status, home, path }) =>
    Effect.gen(function* () {
      const { controller: found, signals } = yield* status
      if (found.running) return fine("the city is being served")
      if (found.status === "failed") return verdictOn(signals, "error", "")
      if (found.status) return fine(`the city is ${found.status}`)
      const isRegistered = (yield* attempt(() => readRegistry(home))).some((entry) => entry.path === path)
      return verdictOn(isRegistered ? ["the city was started, but no supervisor serves it"] : [], "warning", "stopped")
    }),
}

const sessions: Check = {
  name: "agent-sessions",
  description: "No session is blocked or unwatched, and no agent keeps failing",
  advice:
    '"gc session peek NAME" shows a blocked session. "gc start" watches sessions again, and gives a failing agent another try.',
  run: ({ status }) =>
    Effect.map(status, ({ store: name, agents }) => {
      if (name === undefined) return NEEDS_STORE
      const running = agents.flatMap((agent) => agent.sessions).filter((session) => session.running)
      const signals = agents.flatMap((agent) => agent.signals)
      return verdictOn(signals, "warning", `${running.length} running`)
    }),
}

const services: Check = {
  name: "services",
  description: "Every service is rightly declared, and none keeps failing",
  advice: '"gc service doctor NAME" shows its log. Mend it, and run "gc service restart NAME".',
  run: ({ roster, status, path, workspace, reading }) =>
    Effect.gen(function* () {
      if (!roster) return NEEDS_CONFIG
      const isServed = (yield* status).controller.running && (yield* reading(yield* workspace, isServedHere(path)))
      const all = yield* attempt(() => serviceStatuses(roster, isServed))
      const failing = all.filter(({ state, reason }) => state !== "stopped" && reason !== undefined)
      const problems = failing.map(({ name, reason }) => `${name}: ${reason}`)
      return verdictOn(
        problems,
        "error",
        `${all.filter(({ state }) => state === "ready").length} of ${all.length} ready`,
      )
    }),
}

export const RUNNING_CHECKS: ReadonlyArray<Check> = [store, integrity, beadsData, controller, sessions, services]
