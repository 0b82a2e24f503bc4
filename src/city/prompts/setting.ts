import { fillTemplate } from "../../template/index.ts"
import type { Origin, Settings } from "../config/settings.ts"

type Data = Readonly<Record<string, string>>

/** A template from the config, filled in. A mistake in it is reported at its key. */
export const fillAt = ({ section, key }: Origin, text: string, data: Data): string =>
  fillTemplate(text, data, () => ({ file: section.file, line: section.diagnostic(key, "").line ?? 1 }))

export const fillSetting = (settings: Settings, key: string, data: Data): string | undefined => {
  const text = settings.text(key)
  return text ? fillAt({ section: settings.setter(key)!, key }, text, data) : undefined
}
