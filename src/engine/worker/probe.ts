// The conditions of `until` that look outside the store, which is why a worker judges them.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import type { Loop } from "../../formula/plan.ts"
import { compare } from "../control/condition.ts"
import { numbered } from "../control/loop.ts"
import type { Claim } from "./claim.ts"
import { namedWorkDir, type Variables } from "./environment.ts"

export const probeLoop = (claim: Claim, { ambient, configured }: Variables): boolean => {
  const { test } = numbered(claim.bead.step.action as Loop, claim.round!.step.round!)
  const env = { ...ambient, ...configured }
  if (test.kind === "env") return compare(Object.hasOwn(env, test.name) ? env[test.name] : "", test)
  return test.kind === "file" && existsSync(resolve(namedWorkDir(claim) ?? claim.run.settings.place.dir, test.path))
}
