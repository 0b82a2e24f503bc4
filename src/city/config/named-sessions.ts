// Sessions that keep one name, each of some agent.
import type { Composition } from "./composition.ts"
import { type Definition, addressOf, stamp } from "./definitions.ts"
import type { Section } from "./section.ts"
import { Settings } from "./settings.ts"

export interface NamedSession extends Definition {
  /** The address of its agent. */
  readonly template: string
  readonly patches: ReadonlyArray<Section>
  readonly settings: Settings
}

const inFile = (file: Section): Array<readonly [string, Section]> =>
  file.sections("named_session").map((table) => [table.text("name") || table.requiredText("template"), table])

export const namedSessionPatches = ({ city }: Composition): ReadonlyArray<Section> =>
  city.files.flatMap((file) => file.section("patches").sections("named_session"))

export const readNamedSessions = (composition: Composition): ReadonlyArray<NamedSession> =>
  stamp(composition, ({ config }) => inFile(config), inFile).map((definition) => {
    const written = definition.table.requiredText("template")
    const template = addressOf(definition.dir, written.includes(".") ? undefined : definition.binding, written)
    const patches = namedSessionPatches(composition).filter((patch) => {
      const target = addressOf(patch.text("dir") ?? "", undefined, patch.text("name") || patch.requiredText("template"))
      return target === definition.address || (!patch.text("name") && target === template)
    })
    const settings = new Settings([definition.table, ...patches.map((patch) => patch.select({ mode: "mode" }))])
    return { ...definition, template, patches, settings }
  })
