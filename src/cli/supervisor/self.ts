import { realpathSync } from "node:fs"
import { gcHome } from "../../city/home.ts"
import type { Self } from "../../city/supervisor/supervise.ts"
import { build } from "../version.ts"

export const self: Self = {
  home: gcHome(process.env),
  program: realpathSync(process.argv[1]!),
  get build() {
    return build()
  },
  env: process.env,
}
