// An agent's prompt, as it is given to the agent.
import { basename, dirname, join } from "node:path"
import { didYouMean } from "../../base/suggest.ts"
import { asText, Renderer, taking, type TemplateFunction } from "../../template/index.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { packsServing } from "../config/composition.ts"
import { corePackPath } from "../config/packs.ts"
import { sessionNameOf } from "../session-name.ts"
import { addDefinitions, isTemplateFile, readFragments, readPrompt, readTemplate } from "./files.ts"
import type { PROMPT_FUNCTIONS } from "./functions.ts"
import { promptVariables, type SessionFacts } from "./variables.ts"

/** For an agent that has no prompt of its own. */
export const defaultPrompt = (): string => readPrompt(join(corePackPath(), "assets", "prompts", "worker.md")).text

/** A patch may point an agent at a prompt in a pack that does not serve it. That pack's fragments come along. */
const packsOf = (roster: Roster, agent: Agent, prompt: string): Array<string> => {
  const agents = dirname(dirname(prompt))
  const serving = packsServing(roster, agent.definition.rig).map(({ path }) => path)
  const own = basename(agents) === "agents" && !serving.includes(dirname(agents)) ? [dirname(agents)] : []
  return [...serving, ...own, roster.city.path]
}

/** Throws `InvalidInput` if its file cannot be read, parsed or run. */
export const renderPrompt = (
  roster: Roster,
  agent: Agent,
  session: SessionFacts,
  warn: (message: string) => void,
): string => {
  const file = agent.promptTemplate
  if (file !== undefined && !isTemplateFile(file)) return readPrompt(file).text
  // A fragment is asked for by name, so it follows the default prompt too.
  if (file === undefined && agent.fragments.length === 0) return defaultPrompt()
  const main = file === undefined ? undefined : readTemplate(file)
  const beside = file ?? join(agent.configDir, "agents", agent.name, "prompt")
  const templates = readFragments(packsOf(roster, agent, beside), beside, warn)
  if (main) addDefinitions(templates, main)

  const functions: Record<(typeof PROMPT_FUNCTIONS)[number], TemplateFunction> = {
    cmd: taking(0, 0, () => "gc"),
    session: taking(1, 1, (address) => sessionNameOf(roster.city, asText(address))),
    basename: taking(1, 1, (address) => asText(address).replace(/.*\//s, "")),
    templateFirst: taking(1, Infinity, (data, ...names) => {
      const first = names.map((name) => templates.get(asText(name))).find(Boolean)
      return first ? renderer.render(first, data) : ""
    }),
  }
  const renderer: Renderer = new Renderer(templates, functions)
  const data = new Map(Object.entries(promptVariables(roster, agent, session)))
  const appended = agent.fragments.flatMap((name) => {
    if (templates.has(name)) return renderer.render(templates.get(name)!, data)
    warn(
      `${agent.address} is given the fragment "${name}", which no file defines.${didYouMean(name, templates.keys())}`,
    )
    return []
  })
  return [main ? renderer.render(main.body, data) : defaultPrompt(), ...appended].join("\n\n")
}
