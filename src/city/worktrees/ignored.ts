// Git deletes ignored files with a worktree, and nothing can bring them back. A `.env` or a local database may be the
// only copy, so an ignored file goes only if there is a reason to think that it is not.
import { lstatSync, readFileSync, statSync } from "node:fs"
import { basename, join } from "node:path"
import type { City } from "../config/city.ts"
import { isWhollyPlaced } from "../launch/files/place.ts"
import { isCheckpointFile } from "../prompts/checkpoint.ts"
import { placedRecords } from "../providers/private-files.ts"

const BUILT = `node_modules dist build out target coverage _build deps __pycache__ .venv venv .cache .next .nuxt .turbo
  .svelte-kit .parcel-cache .gradle .tox .pytest_cache .mypy_cache .ruff_cache .eslintcache .DS_Store`
/** What agents, and packs' setup scripts, keep in a session's directory. */
const PLACED = ".gc .beads .logs .agents .claude .codex .cursor .gemini .opencode .mcp.json"
const isAmong = (names: string, name: string): boolean => names.split(/\s+/).includes(name)
const ENDINGS = /\.(log|o|pyc|class|tsbuildinfo|egg-info)\/?$/

const isCopy = (file: string, original: string): boolean => {
  const [ours, theirs] = [statSync(file), statSync(original, { throwIfNoEntry: false })]
  if (!ours.isFile() || !theirs?.isFile() || ours.size !== theirs.size) return false
  return readFileSync(file).equals(readFileSync(original))
}

/** `path` is as git gives it: relative, and ending in a slash for a directory. `main` is the main checkout. */
export const isDisposable = (city: City, path: string, tree: string, main: string): boolean =>
  // A `build/` that is not itself ignored is the project's own.
  isAmong(BUILT, basename(path)) ||
  path.split("/").some((name) => isAmong(PLACED, name)) ||
  ENDINGS.test(path) ||
  isCheckpointFile(basename(path)) ||
  lstatSync(join(tree, path)).isSymbolicLink() ||
  isWhollyPlaced(placedRecords(city), tree, path) ||
  isCopy(join(tree, path), join(main, path))
