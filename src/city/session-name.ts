import { fillSetting } from "./prompts/setting.ts"
import type { City } from "./config/city.ts"

/** What an agent's session is called. tmux gives `/` and `.` meanings of its own. */
export const sessionNameOf = (city: City, address: string): string => {
  const safe = address.replaceAll("/", "--").replaceAll(".", "__")
  const slash = address.lastIndexOf("/")
  const data = {
    City: city.name,
    Agent: safe,
    Dir: address.slice(0, Math.max(slash, 0)),
    Name: address.slice(slash + 1),
  }
  return fillSetting(city.workspace, "session_template", data) ?? safe
}
