// The command line of a session.
import { randomUUID } from "node:crypto"
import { isAbsolute } from "node:path"
import { Refusal } from "../../base/errors.ts"
import type { Settings } from "../config/settings.ts"
import { fillAt } from "../prompts/setting.ts"
import { findProgram } from "../runtime/program.ts"
import type { Harness } from "./harness.ts"
import type { TemplateData } from "./setup.ts"
import { fillForShell, isPlainWord } from "./shell.ts"

export interface CommandRequest {
  readonly harness: Harness
  readonly data: TemplateData
  readonly isAcp: boolean
  /** Where programs are looked for, unless they are on another machine. */
  readonly local: { readonly path: string | undefined } | undefined
  readonly conversation: string | undefined
  /** Flags that name the files made for this session. */
  readonly flags: ReadonlyArray<string>
  /** Unless it is unfit for a command line. */
  readonly prompt: string | undefined
  /** In its place, for a conversation that is resumed. */
  readonly reminder: string | undefined
}

export interface Command {
  readonly argv: ReadonlyArray<string>
  readonly conversation: string | undefined
  /** Whether a new conversation would have to be typed its prompt. */
  readonly lacksPrompt: boolean
}

const filled = (settings: Settings, key: string, data: TemplateData, text = settings.text(key)!): string =>
  text.includes("{{") ? fillAt(settings.origins(key).at(-1)!, text, data) : text

/** Further words reach the shell as its arguments, so it never parses them. */
const inShell = (settings: Settings, key: string, data: TemplateData, words: ReadonlyArray<string>): Array<string> => {
  const text = fillForShell((values) => filled(settings, key, values), data)
  return words.length > 0 ? ["/bin/sh", "-c", `${text.trimEnd()} "$@"`, "sh", ...words] : ["/bin/sh", "-c", text]
}

/** A provider's `command` is a program or, such as `npx some-agent`, the start of a shell command. */
const withProgram = ({ harness, data, isAcp, local }: CommandRequest, words: ReadonlyArray<string>): Array<string> => {
  const { settings, provider } = harness
  const key = isAcp && settings.text("acp_command") ? "acp_command" : "command"
  if (!settings.text(key)) throw new Refusal("invalid_argument", `provider ${provider!.key} has no command.`)
  const find = (name: string): string | undefined => local && findProgram(name, local.path, data["CityRoot"]!)
  const command = filled(settings, key, data)
  const found = find(command)
  // A relative path may be in the work directory, which is yet to be made.
  const isKnowable = isPlainWord(command) && (isAbsolute(command) || !command.includes("/"))
  const needed = settings.text("path_check") || (isKnowable ? command : undefined)
  if (local && needed && !find(needed))
    throw new Refusal(
      "not_found",
      `provider ${provider!.key} needs the program "${needed}", which was not found${needed.includes("/") ? "" : " on the supervisor's PATH"}. Install it, or set command under [providers.${provider!.key}].`,
    )
  if (found) return [command.includes("/") ? found : command, ...words]
  return isPlainWord(command) ? [command, ...words] : inShell(settings, key, data, words)
}

const promptWords = (
  { harness: { settings, provider }, isAcp }: CommandRequest,
  prompt: string | undefined,
): Array<string> => {
  const mode = settings.text("prompt_mode") || (provider ? "arg" : "none")
  if (prompt === undefined || isAcp || mode === "none") return []
  if (mode === "arg") return [prompt]
  const flag = settings.text("prompt_flag")
  return [flag || settings.setter("prompt_mode")!.fail("prompt_mode", 'is "flag", which needs a prompt_flag'), prompt]
}

const spaced = (text: string | undefined): Array<string> => text?.split(/\s+/).filter(Boolean) ?? []

export const commandOf = (request: CommandRequest): Command => {
  const { harness, data, isAcp, flags } = request
  const { provider, starter, settings } = harness
  const known = isAcp ? undefined : request.conversation
  const [argsKey, args] =
    isAcp && settings.list("acp_args") ? ["acp_args", provider?.acpArgs] : ["args", provider?.args]
  const [own, options] = [(args ?? []).map((arg) => filled(settings, argsKey, data, arg)), provider?.flags ?? []]

  const lacksPrompt = promptWords(request, request.prompt).length === 0
  if (known !== undefined && settings.text("resume_command")) {
    // It is a whole command line, so it gets only the options that it does not settle itself.
    const text = settings.text("resume_command")!
    const argv = inShell(settings, "resume_command", { ...data, SessionKey: known }, [
      ...(starter ? [] : (provider?.flagsBeside(spaced(text)) ?? [])),
      ...flags,
    ])
    return { argv, conversation: known, lacksPrompt }
  }
  const resume = known === undefined ? [] : spaced(settings.text("resume_flag"))
  const isSubcommand = settings.text("resume_style") === "subcommand"
  // There is no telling where a subcommand would go in a shell command.
  const resumes = resume.length > 0 && !(isSubcommand && starter)
  const idFlag = resumes || isAcp ? [] : spaced(settings.text("session_id_flag"))
  const conversation = resumes ? known : idFlag.length > 0 ? randomUUID() : undefined
  const naming = conversation === undefined ? [] : [...(resumes ? resume : idFlag), conversation]
  const prompt = promptWords(request, resumes ? request.reminder : request.prompt)
  const [first, last] = resumes && isSubcommand ? [naming, []] : [[], naming]
  const argv = starter
    ? inShell(starter, "start_command", data, [...flags, ...last, ...prompt])
    : withProgram(request, [...first, ...own, ...options, ...flags, ...last, ...prompt])
  return { argv, conversation, lacksPrompt }
}
