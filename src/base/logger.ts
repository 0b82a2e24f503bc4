/** Where the engine reports trouble that it works around by itself. `console`, pino and winston fit. */
export interface Logger {
  warn(message: string): void
}

export const stderrLogger: Logger = { warn: (message) => void process.stderr.write(`gascity: ${message}\n`) }

/** The engine logs in the middle of recovering from trouble, which a logger's own failure must not cut short. */
export const harmless = (logger: Logger): Logger => ({
  warn: (message) => void new Promise((resolve) => resolve(logger.warn(message))).catch(() => {}),
})
