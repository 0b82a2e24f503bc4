// One table that several files write in turn. Nothing is merged until it is read, so each value still knows its line.
import { type Section, lastSet } from "./section.ts"

/** Where a value is written. */
export interface Origin {
  readonly section: Section
  readonly key: string
}

export class Settings {
  /** Lowest priority first. */
  readonly layers: ReadonlyArray<Section>

  constructor(layers: ReadonlyArray<Section>) {
    this.layers = layers
  }

  within(key: string): Settings {
    return new Settings(this.layers.map((layer) => layer.section(key)))
  }

  /** The layer whose value counts. */
  setter(key: string): Section | undefined {
    return this.layers.findLast((layer) => layer.has(key))
  }

  text(key: string): string | undefined {
    return lastSet(this.layers, (layer) => layer.text(key))
  }

  integer(key: string): number | undefined {
    return lastSet(this.layers, (layer) => layer.integer(key))
  }

  boolean(key: string): boolean | undefined {
    return lastSet(this.layers, (layer) => layer.boolean(key))
  }

  /** The layer that last replaced a value, and then each `<key>_append` since. */
  origins(key: string): ReadonlyArray<Origin> {
    const start = this.layers.findLastIndex((layer) => layer.has(key))
    return this.layers
      .slice(Math.max(start, 0))
      .flatMap((section) =>
        [key, `${key}_append`].filter((name) => section.has(name)).map((name) => ({ section, key: name })),
      )
  }

  /** An empty list differs from one that nothing sets. */
  list(key: string): ReadonlyArray<string> | undefined {
    const origins = this.origins(key)
    return origins.length > 0 ? origins.flatMap((origin) => origin.section.texts(origin.key)) : undefined
  }

  /** The table that sets each entry. Entries merge by name, and `<key>_remove` takes some out. */
  entries(key: string): ReadonlyMap<string, Section> {
    const setters = new Map<string, Section>()
    for (const layer of this.layers) {
      const table = layer.section(key)
      for (const name of table.keys) setters.set(name, table)
      for (const name of layer.texts(`${key}_remove`)) setters.delete(name)
    }
    return setters
  }

  table(key: string): Readonly<Record<string, string>> {
    return Object.fromEntries([...this.entries(key)].map(([name, table]) => [name, table.text(name)!]))
  }
}
