// The files that make systemd or launchd run the supervisor, and the commands that manage them.
import { join } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { gcHome } from "../home.ts"
import { sha256 } from "../packs/cache.ts"
import { type Variables, basicsOf } from "./environment.ts"
import { logFile } from "./files.ts"
import { ALREADY_RUNNING_EXIT, MANAGED, type Self } from "./supervise.ts"

type Words = readonly [program: string, ...args: Array<string>]

export interface Unit {
  readonly file: string
  readonly text: string
  /** The part of the text that names this gc. */
  readonly mark: string
  /** Fails if the service manager cannot be used. */
  readonly probe: Words
  /** May fail, if the unit is not loaded. */
  readonly unload: Words
  readonly load: ReadonlyArray<Words>
  /** After the file has gone. */
  readonly forget: ReadonlyArray<Words>
}

/** In a unit, `%` starts a specifier. */
const quoted = (text: string): string => `"${text.replaceAll(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`

const systemd = (user: string, suffix: string, { home, program, env }: Self, variables: Variables): Unit => {
  const name = `gascity-ts-supervisor${suffix}.service`
  // Only in arguments does `$` start a variable.
  const mark = quoted(program).replaceAll("$", "$$$$")
  const systemctl = (...args: Array<string>): Words => ["systemctl", "--user", ...args]
  const lines = [
    "[Unit]",
    "Description=gascity-ts supervisor",
    "",
    "[Service]",
    `ExecStart=${quoted(process.execPath)} ${mark} supervisor run`,
    ...Object.entries(variables).map(([key, value]) => `Environment=${quoted(`${key}=${value}`)}`),
    "# Agents outlive the supervisor, and the next one adopts them.",
    "KillMode=process",
    "Restart=on-failure",
    "RestartSec=5s",
    "SuccessExitStatus=143",
    `RestartPreventExitStatus=${ALREADY_RUNNING_EXIT}`,
    `# It writes its own log: ${logFile(home)}`,
    "StandardOutput=null",
    "",
    "[Install]",
    "WantedBy=default.target",
  ]
  return {
    file: join(env["XDG_CONFIG_HOME"] || join(user, ".config"), "systemd", "user", name),
    text: `${lines.join("\n")}\n`,
    mark,
    probe: systemctl("daemon-reload"),
    unload: systemctl("disable", "--now", name),
    load: [systemctl("daemon-reload"), systemctl("enable", "--now", name)],
    forget: [systemctl("daemon-reload")],
  }
}

const escaped = (text: string): string => text.replaceAll(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)
const string = (text: string): string => `<string>${escaped(text)}</string>`

const launchd = (user: string, suffix: string, { home, program }: Self, variables: Variables): Unit => {
  const label = `gascity-ts.supervisor${suffix}`
  const [file, domain] = [join(user, "Library", "LaunchAgents", `${label}.plist`), `gui/${process.getuid?.()}`]
  const lines = [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<plist version="1.0">',
    "<dict>",
    `  <key>Label</key>${string(label)}`,
    `  <key>ProgramArguments</key><array>${[process.execPath, program, "supervisor", "run"].map(string).join("")}</array>`,
    "  <key>EnvironmentVariables</key><dict>",
    ...Object.entries(variables).map(([key, value]) => `    <key>${escaped(key)}</key>${string(value)}`),
    "  </dict>",
    "  <key>RunAtLoad</key><true/>",
    "  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
    "  <key>AbandonProcessGroup</key><true/>",
    `  <key>StandardErrorPath</key>${string(logFile(home))}`,
    "</dict>",
    "</plist>",
  ]
  return {
    file,
    text: `${lines.join("\n")}\n`,
    mark: string(program),
    probe: ["launchctl", "print", domain],
    unload: ["launchctl", "bootout", `${domain}/${label}`],
    load: [["launchctl", "bootstrap", domain, file]],
    forget: [],
  }
}

/** These end with the login that set them. */
const OF_ONE_LOGIN = /^(SSH_AUTH_SOCK|TERM|XDG_(SESSION_\w+|SEAT|VTNR))$/

/** It holds no variable that could be a secret. Each `GC_HOME` has a unit of its own. */
export const unitFor = (self: Self, platform: NodeJS.Platform): Unit => {
  const { home, env } = self
  const usual = gcHome({ HOME: env["HOME"] })
  const basics = Object.entries(basicsOf(env)).filter(([name]) => !OF_ONE_LOGIN.test(name))
  const variables = { ...Object.fromEntries(basics), GC_HOME: home, [MANAGED]: "1" }
  const [broken] =
    Object.entries({ ...variables, "gc's path": self.program }).find(([, value]) => /\p{Cc}/u.test(value)) ?? []
  if (broken)
    throw new Refusal("invalid_argument", `${broken} has a control character, which a service's file cannot hold`)
  const write = platform === "darwin" ? launchd : systemd
  return write(join(usual, ".."), home === usual ? "" : `-${sha256(home).slice(0, 8)}`, self, variables)
}
