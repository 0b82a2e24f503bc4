// The last pass: checks what only the finished steps can show, and points each check at its script.
import { parseDuration } from "../../base/duration.ts"
import { Key } from "../../base/keys.ts"
import { finish, own } from "../placeholders.ts"
import { under } from "../report.ts"
import { assetPath } from "../source/assets.ts"
import { mapSteps, type Step, type Steps } from "../step.ts"
import { badValue, type Context } from "./context.ts"

/** The file behind a check's path, if it is an asset, and otherwise the path as it is. */
export const locateScript = (context: Context, step: Step, path: string): string => {
  const asset = assetPath(path)
  if (asset === undefined) return path
  const file = context.bundle.formulas.map(({ scripts }) => own(scripts, asset)).find(Boolean)
  const at = under(step.at, "check", "check", "path")
  if (file === undefined) badValue(context, at, `step "${step.id}": no layer has the script "${path}"`)
  return file ?? path
}

/** The milliseconds in a duration whose placeholders are filled. */
export const millisOf = (
  context: Context,
  step: Step,
  text: string | undefined,
  ...key: ReadonlyArray<string>
): number | undefined => {
  if (!text) return undefined
  const millis = parseDuration(text)
  const problem = `step "${step.id}": ${key.join(".")} must be a duration such as "90s", not "${text}"`
  if (!millis) badValue(context, under(step.at, ...key), problem)
  return millis
}

const settleCheck = (context: Context, step: Step, check: NonNullable<Step["check"]>): Step => {
  const { path, timeout } = check.check
  if (!timeout?.includes("{")) millisOf(context, step, timeout, "check", "check", "timeout")
  if (!step.timeout?.includes("{")) millisOf(context, step, step.timeout, "timeout")
  if (!path || path.includes("{") || finish(path) !== path) return step
  return { ...step, check: { ...check, check: { ...check.check, path: locateScript(context, step, path) } } }
}

export const settle = (context: Context, steps: Steps): Steps => {
  const ids = new Set<string>()
  return mapSteps(steps, (step) => {
    if (step.group) return step
    if (ids.has(step.id)) context.report.error(under(step.at, "id"), `two steps have the id "${step.id}". Rename one.`)
    ids.add(step.id)
    const deadline = step.metadata?.[Key.deadline]
    if (!deadline?.includes("{")) millisOf(context, step, deadline, "metadata", Key.deadline)
    return step.check ? settleCheck(context, step, step.check) : step
  })
}
