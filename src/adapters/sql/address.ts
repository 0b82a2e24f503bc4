import { unescape } from "node:querystring"
import { messageOf, Refusal, StoreError } from "../../base/errors.ts"
import { Outage } from "./resilient.ts"

/** A server's URL, and how to speak of it without giving away its password. */
export class Address {
  /** Without the password, or the parameters, which may hold one. */
  readonly name: string
  private readonly secrets: ReadonlyArray<string>

  constructor(text: string) {
    // A user with no host is how PostgreSQL's URLs name a socket, and is beyond the URL class.
    const hostless = text.replace(/^([^/]*\/\/[^/?#]*@)\//, "$1host/")
    const url = URL.canParse(hostless) ? new URL(hostless) : undefined
    // An "@" further on means that a "/", "?" or "#" in the password has ended the host too soon.
    const isCutShort = ({ pathname, search, hash }: URL): boolean =>
      (pathname + hash).includes("@") || (pathname === "" ? /@/ : /^[^=]*@/).test(search)
    if (!url || isCutShort(url) || /%(?![\da-f]{2})/i.test(text)) {
      const form = `${text.slice(0, text.indexOf(":"))}://user:password@host:port/database`
      throw new Refusal(
        "invalid_argument",
        `The store's URL is not valid. Write ${form}, with any of / ? # @ % in the password as %XX.`,
      )
    }
    this.name = `${url.protocol}//${url.username && `${url.username}@`}${hostless === text ? url.host : ""}${url.pathname}`
    this.secrets = [url.password, unescape(url.password), url.searchParams.get("password") ?? ""].filter(
      (secret) => secret.length > 3,
    )
  }

  /** The driver's error is not kept as the cause: it may hold the URL, or the values of a statement. */
  failure(error: unknown, passing: boolean): StoreError {
    const said = messageOf(error) || String((error as { code?: string }).code)
    const safe = this.secrets.reduce((text, secret) => text.replaceAll(secret, "***"), said.split("\n")[0]!)
    return new (passing ? Outage : StoreError)(`The store ${this.name} cannot be used: ${safe.replace(/\.$/, "")}.`)
  }
}
