// Which tag or commit an import's `version` allows.
import Range from "semver/classes/range.js"
import compare from "semver/functions/compare.js"
import valid from "semver/functions/valid.js"
import validRange from "semver/ranges/valid.js"
import { type Pin, shaOf } from "./lock.ts"

/** Upstream's tags and constraints may leave out the patch number, which is then 0. */
const inFull = (version: string): string => (/^\d+\.\d+$/.test(version) ? `${version}.0` : version)

/** Upstream joins conditions with commas, and its `^0.0.3` reaches up to 0.1.0. */
const asRange = (constraint: string): string =>
  constraint
    .replaceAll(",", " ")
    .replaceAll(/\^0\.0\./g, "~0.0.")
    .replaceAll(/\d[\w.*+-]*/g, inFull)

export const versionProblem = (version: string): string | undefined => {
  const sha = shaOf(version)
  const isValid = sha === undefined ? validRange(asRange(version)) !== null : /^[0-9a-f]{7,64}$/.test(sha)
  return isValid ? undefined : `"${version}" is not a version. Write a range such as ^1.2, or sha: and a commit.`
}

export const satisfies = (pin: Pin, constraint: string): boolean => {
  const sha = shaOf(constraint)
  return sha === undefined ? new Range(asRange(constraint)).test(inFull(pin.version)) : pin.commit.startsWith(sha)
}

/** The tags that are versions, newest first. `refs` maps full names to commits. */
export const releases = (refs: ReadonlyMap<string, string>): Array<Pin> =>
  [...refs]
    .flatMap(([name, commit]) => {
      const version = /^refs\/tags\/v?(\d.*)/.exec(name)?.[1]
      return version !== undefined && valid(inFull(version)) ? [{ version, commit }] : []
    })
    .toSorted((a, b) => compare(inFull(b.version), inFull(a.version)))

/** What `gc import add` writes for a release: later ones that should be compatible. */
export const compatibleWith = ({ version }: Pin): string => `^${version.split(".").slice(0, 2).join(".")}`
