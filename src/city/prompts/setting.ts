import { fillTemplate } from "../../template/index.ts"
import type { Settings } from "../config/settings.ts"

/** A config value that is a template, filled in. A mistake in it is reported at its key. */
export const fillSetting = (
  settings: Settings,
  key: string,
  data: Readonly<Record<string, string>>,
): string | undefined => {
  const text = settings.text(key)
  const origin = (): { file: string; line: number } => {
    const section = settings.setter(key)!
    return { file: section.file, line: section.diagnostic(key, "").line ?? 1 }
  }
  return text ? fillTemplate(text, data, origin) : undefined
}
