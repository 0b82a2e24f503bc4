export const RunEvent = {
  signaled: "run.signaled",
  paused: "run.paused",
  resumed: "run.resumed",
  retried: "run.retried",
  log: "step.log",
  progress: "step.progress",
} as const
