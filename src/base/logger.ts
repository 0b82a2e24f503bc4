/** Where the engine reports trouble that it works around by itself. `console` fits. */
export interface Logger {
  warn(message: string): void
}

export const stderrLogger: Logger = { warn: (message) => void process.stderr.write(`gascity: ${message}\n`) }
