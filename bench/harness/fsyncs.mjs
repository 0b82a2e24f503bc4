// Counting a process's fsyncs from outside, with strace.
import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"

const STRACE = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=fsync,fdatasync"]

export const straceObstacle = () =>
  spawnSync(STRACE[0], [...STRACE.slice(1), "true"]).status === 0
    ? undefined
    : "strace is not installed, or may not trace here."

/** `prefix` goes before the command to trace. */
export const traceFsyncs = (log) => ({
  prefix: [...STRACE, `--output=${log}`],
  count: () => readFileSync(log, "utf8").match(/sync\(/g)?.length ?? 0,
})
