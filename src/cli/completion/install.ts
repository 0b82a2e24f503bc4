// Keeping a line in a shell's start-up file that loads the completion script. All else in the file stays as it is.
import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { messageOf, Refusal } from "../../base/errors.ts"
import { gcHome } from "../../city/home.ts"
import { quoted } from "../../city/runtime/program.ts"
import { completionScript } from "./scripts.ts"

export const INSTALLABLE = ["bash", "zsh", "fish"] as const
export type Installable = (typeof INSTALLABLE)[number]

export interface Hook {
  readonly shell: Installable
  readonly script: string
  readonly rc: string
}

const MARK = "# gc shell completion"
const OUR_LINE = new RegExp(`^.* ${MARK}\\r?(\\n|$)`, "gm")

export const hookOf = (shell: Installable, env: NodeJS.ProcessEnv): Hook => {
  const home = env["HOME"] || homedir()
  const rc = {
    // On macOS a terminal starts a login shell, which does not read .bashrc.
    bash: join(home, process.platform === "darwin" ? ".bash_profile" : ".bashrc"),
    zsh: join(env["ZDOTDIR"] || home, ".zshrc"),
    fish: join(env["XDG_CONFIG_HOME"] || join(home, ".config"), "fish", "config.fish"),
  }[shell]
  return { shell, rc, script: join(gcHome(env), "completions", `gc.${shell}`) }
}

/** As bytes, so that a file in any encoding comes back the same. */
const rcText = ({ rc }: Hook): string => (existsSync(rc) ? readFileSync(rc, "latin1") : "")

export const isHooked = (hook: Hook): boolean => rcText(hook).search(OUR_LINE) >= 0

/** Through any link, as a repository of dotfiles makes, and whole or not at all. */
const rewrite = ({ rc }: Hook, text: string): void => {
  try {
    mkdirSync(dirname(rc), { recursive: true })
    // This makes the file if it is missing, even at the far end of a link.
    if (!existsSync(rc)) appendFileSync(rc, "")
    const [file, { mode }] = [realpathSync(rc), statSync(rc)]
    writeFileSync(`${file}.gc-new`, text, { encoding: "latin1", mode })
    chmodSync(`${file}.gc-new`, mode)
    renameSync(`${file}.gc-new`, file)
  } catch (error) {
    throw new Refusal("conflict", `${rc} cannot be written: ${messageOf(error)}`)
  }
}

export const installHook = (hook: Hook): void => {
  const { shell, script } = hook
  mkdirSync(dirname(script), { recursive: true })
  writeFileSync(script, completionScript(shell, true))
  const line = Buffer.from(
    `if test -f ${quoted(script)}; ${shell === "fish" ? "" : "then "}source ${quoted(script)}; ${shell === "fish" ? "end" : "fi"} ${MARK}\n`,
  ).toString("latin1")
  const before = rcText(hook)
  const after = isHooked(hook)
    ? before.replace(OUR_LINE, () => line)
    : `${before}${before === "" || before.endsWith("\n") ? "" : "\n"}${line}`
  if (after !== before) rewrite(hook, after)
}

/** False if there was nothing to remove. */
export const removeHook = (hook: Hook): boolean => {
  const wasThere = isHooked(hook) || existsSync(hook.script)
  if (isHooked(hook)) rewrite(hook, rcText(hook).replace(OUR_LINE, ""))
  rmSync(hook.script, { force: true })
  return wasThere
}
