// How each coding agent wants its hooks to hand it text.

const ENVELOPES: Readonly<Record<string, (text: string, event: string) => object>> = {
  antigravity: (text) => ({ injectSteps: [{ ephemeralMessage: text }] }),
  codex: (text, event) => ({ hookSpecificOutput: { hookEventName: event, additionalContext: text } }),
  gemini: (text) => ({ hookSpecificOutput: { additionalContext: text } }),
}

/** Any other provider takes plain text. */
export const hookOutput = (format: string | undefined, event: string, text: string): string => {
  const name = format?.trim().toLowerCase() ?? ""
  if (text === "" || !Object.hasOwn(ENVELOPES, name)) return text
  return `${JSON.stringify(ENVELOPES[name]!(text.trimEnd(), event))}\n`
}

/** The first line of a session's context, by which a person finds it among the provider's saved conversations. */
export const beacon = (city: string, agent: string, at: Date): string =>
  `[${city}] ${agent} • ${new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 19)}`
