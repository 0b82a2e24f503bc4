export { pruneWorkerDir } from "./prune.ts"
export { reapWorktrees } from "./reap.ts"
