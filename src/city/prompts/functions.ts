/** What a prompt may call, beyond the functions of the template language. */
export const PROMPT_FUNCTIONS = ["cmd", "session", "basename", "templateFirst"] as const
