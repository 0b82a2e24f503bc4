export const OrderEvent = { fired: "order.fired", completed: "order.completed", failed: "order.failed" } as const

export const OrderKey = {
  /** The order's scoped name, on the root of each firing and of the formula that it starts. */
  name: "gc.order_name",
  /** On a firing: the root of the formula that it started. */
  work: "gc.order_work",
  /** On a firing: the type of the event that it answers. */
  cause: "gc.order_cause",
} as const

export const TRACKING_LABEL = "order-tracking"
export const orderLabel = (scopedName: string): string => `order-run:${scopedName}`

/** Whether a run is the record of one firing of an order. */
export const isFiring = (runId: string | null): boolean => /^order-[0-9a-f]{28}$/.test(runId ?? "")
