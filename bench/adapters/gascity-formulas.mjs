// A job as steps and edges, and as a formula file.
import { writeFileSync } from "node:fs"
import { join } from "node:path"

export const nameOf = ({ shape, steps }) => `${shape}-${steps}`

const SHAPES = {
  chain: (ids) => ids.map((id, index) => ({ id, needs: index > 0 ? [ids[index - 1]] : [] })),
  fan: (ids) => ids.map((id, index) => ({ id, needs: index === ids.length - 1 ? ids.slice(0, -1) : [] })),
  loop: ([id]) => [{ id, needs: [] }],
}

/** The steps as they are written. A loop has one, which it repeats. */
export const stepsOf = ({ shape, steps }) => SHAPES[shape](Array.from({ length: steps }, (_, index) => `s${index}`))

const table = (header, { id, needs }) =>
  `[[${header}]]\nid = "${id}"\ntitle = "${id}"\nneeds = ${JSON.stringify(needs)}`

/** Gives the file's path. */
export const writeFormula = (dir, job) => {
  const isLoop = job.shape === "loop"
  const parts = [
    `formula = "${nameOf(job)}"\n[requires]\nformula_compiler = ">=2.0.0"`,
    ...(isLoop ? [table("steps", { id: "repeat", needs: [] }), `[steps.loop]\ncount = ${job.steps}`] : []),
    ...stepsOf(job).map((step) => table(isLoop ? "steps.loop.body" : "steps", step)),
  ]
  const path = join(dir, `${nameOf(job)}.toml`)
  writeFileSync(path, `${parts.join("\n\n")}\n`)
  return path
}
