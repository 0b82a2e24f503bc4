/** One start of one session: what the config alone cannot tell. */
export interface Seat {
  readonly id: string
  /** The runtime's name for it. */
  readonly name: string
  /** Its address for mail and work, such as `shop/worker-2`. */
  readonly alias: string
  readonly origin: "pool" | "named" | "manual"
  /** Counts its starts, and fences its claims. */
  readonly epoch: number
  /** The provider's conversation to resume. Without one it starts afresh. */
  readonly conversation: string | undefined
  /** The bead that it is started for. */
  readonly trigger: string | undefined
  /** A path or a URL, which may hold a password. */
  readonly store: string
}
