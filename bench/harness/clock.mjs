/** Milliseconds on the system's monotonic clock, which unlike `performance.now()` is the same in every process. */
export const now = () => Number(process.hrtime.bigint()) / 1e6
