// What the `source` of an import can say.

export interface Remote {
  /** What git is given. */
  readonly url: string
  /** Where the pack is in the repository. Empty at its top. */
  readonly subpath: string
  /** A branch, tag or commit. It counts only where the import has no version. */
  readonly ref: string | undefined
}

/** The short names of upstream's public packs. They are fetched like any other, at the commits that upstream pins. */
export const NAMED_PACKS: ReadonlyMap<string, { readonly source: string; readonly version: string }> = new Map(
  Object.entries({
    gastown: "33d3a430a67d1782ad364556cb566bdb01d0afe3",
    gascity: "3b3b89f2011e06d84459aa7bea1552382f13930a",
  }).map(([name, commit]) => [
    name,
    { source: `https://github.com/gastownhall/gascity-packs/tree/main/${name}`, version: `sha:${commit}` },
  ]),
)

const UPSTREAM = String.raw`.*github\.com[/:][^/]+/gascity(?:\.git)?/(?:/|tree/[^/]+/)(?:internal/bootstrap/packs|examples)/`
const BUILT_IN = new RegExp(
  String.raw`^(?:builtin:|(?:.*/)?\.gc/system/packs/|${UPSTREAM})(core|bd|dolt|bd/dolt)/?(?:#.*)?$`,
)

/** Which of upstream's bundled packs this spells, whatever commit it pins. */
export const builtInOf = (source: string): string | undefined => BUILT_IN.exec(source)?.[1]

export const isRemote = (source: string): boolean =>
  /^([a-z][a-z0-9+.-]*(:\/\/|::)|[^\s/@]+@[^\s/:]+:|github\.com\/)/i.test(source)

const GITHUB_TREE = /^(https?:\/\/github\.com\/[^/]+\/[^/]+)\/(?:tree|blob)\/([^/]+)(?:\/(.*))?$/

const trimSlashes = (path: string): string => path.split("/").filter(Boolean).join("/")

/** The cache's keys are made from `url`, so it is spelled exactly as upstream spells it. */
export const parseRemote = (source: string): Remote => {
  const [, written = "", ref] = /^(.*?)(?:#([^#]*))?$/s.exec(source.trim())!
  const address = written.startsWith("github.com/") ? `https://${written}` : written
  const tree = GITHUB_TREE.exec(address)
  if (tree) {
    const subpath = trimSlashes(tree[3] ?? "").replace(/(^|\/)pack\.toml$/, "")
    return { url: `${tree[1]}.git`, subpath, ref: ref || tree[2] }
  }
  const at = address.indexOf("//", address.includes("://") ? address.indexOf("://") + 3 : 0)
  const [url, subpath] = at < 0 ? [address, ""] : [address.slice(0, at), address.slice(at + 2)]
  return { url: url.replace(/\/$/, ""), subpath: trimSlashes(subpath), ref: ref || undefined }
}

const FETCHABLE = /^(?:file:\/\/\/|(?:https?|ssh|git):\/\/(?:\w[\w.-]*@)?[\w[]|\w[\w.-]*@[\w[][^:]*:[^-])/

/** Why this source must not be handed to git, if there is a reason. */
export const remoteProblem = (source: string): string | undefined => {
  const { url, subpath, ref } = parseRemote(source)
  if (/^(?:(?!ssh:)[^:]*:\/\/[^/]*@|[^:]*:\/\/[^/:@]*:(?!\d+\/).*@|https?:.*\?)/s.test(url)) {
    return 'a credential in the URL would end up in packs.lock. Take it out, and use "gc import credential add".'
  }
  if (/\p{Cc}/u.test(source) || !FETCHABLE.test(url)) {
    return "a repository's address must start with https://, http://, ssh://, git://, file:/// or user@host:."
  }
  if (subpath.split(/[/\\]/).some((part) => part === ".." || part.toLowerCase() === ".git")) {
    return `the path "${subpath}" leads out of the repository's files.`
  }
  if (ref !== undefined && /^[-+]|\.\.|[\s~^:?*[\\]/.test(ref)) return `"${ref}" cannot be a branch, tag or commit.`
  return undefined
}

/** The binding that an import gets unless it is given one. */
export const nameFor = (source: string): string => {
  const remote = isRemote(source) ? parseRemote(source) : undefined
  const path = trimSlashes(remote ? remote.subpath || remote.url : source)
  return path.replace(/.*[/:]/, "").replace(/\.git$/, "")
}
