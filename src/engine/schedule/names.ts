// How the runs of orders are known.
export const TRACKING_LABEL = "order-tracking"
export const orderLabel = (scopedName: string): string => `order-run:${scopedName}`

/** Whether a run is the record of one firing of an order. */
export const isFiring = (runId: string | null): boolean => /^order-[0-9a-f]{28}$/.test(runId ?? "")
