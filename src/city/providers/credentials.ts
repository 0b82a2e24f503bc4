// The variables that each preset's program logs in with. Other secrets around the supervisor do not reach it.

const SERVICES =
  /^(ANTHROPIC|AWS|AZURE|CEREBRAS|COHERE|DEEPSEEK|FIREWORKS|GEMINI|GOOGLE|GROQ|MISTRAL|OLLAMA|OPENAI|OPENROUTER|TOGETHER|VERTEX|XAI|XIAOMI)_/

/** Beside those that its `upstream_env` names. A program that fronts many services gets the keys of all. */
export const CREDENTIALS: Readonly<Record<string, RegExp>> = {
  // It is also served by Bedrock, Vertex and Foundry.
  claude: /^(ANTHROPIC_|CLAUDE_CODE_|AWS_|VERTEX_|AZURE_CLIENT_|GOOGLE_APPLICATION_CREDENTIALS$)/,
  codex: /^(OPENAI|AZURE_OPENAI|CODEX)_/,
  gemini: /^(GEMINI|GOOGLE|VERTEX)_/,
  antigravity: /^(GEMINI|GOOGLE)_/,
  grok: /^XAI_/,
  groq: /^GROQ_/,
  cerebras: /^CEREBRAS_/,
  auggie: /^AUGMENT_/,
  opencode: SERVICES,
  mimocode: SERVICES,
  pi: SERVICES,
  omp: SERVICES,
}
