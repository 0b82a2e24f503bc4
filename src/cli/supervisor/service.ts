import * as Effect from "effect/Effect"
import { installService, uninstallService } from "../../city/supervisor/service.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { withProcesses } from "../layers.ts"
import { print } from "../output.ts"
import { self } from "./self.ts"

export const install: Command = command({
  summary: "Have systemd or launchd start the supervisor at login, and after a crash",
  details: "The service gets this shell's PATH and locale, and no secrets. Put those in $GC_HOME/secrets.env.",
  examples: ["gc supervisor install"],
  flags: { force: flag.boolean("--force", "Replace a service that runs another gc") },
  run: ({ force }) =>
    Effect.flatMap(withProcesses(installService(self, force)), ({ file, pid }) =>
      print([`Installed ${file}`, `Supervisor is running (PID ${pid})`]),
    ),
})

export const uninstall: Command = command({
  summary: "Remove the service, and stop the supervisor and its sessions",
  examples: ["gc supervisor uninstall"],
  run: () =>
    Effect.flatMap(withProcesses(uninstallService(self)), (file) =>
      print(file ? `Removed ${file}` : "No service is installed."),
    ),
})
