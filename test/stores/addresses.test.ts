import dns from "node:dns"
import { inspect } from "node:util"
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest"
import { Address } from "../../src/adapters/sql/address.ts"
import { openEngine } from "../../src/index.ts"
import { makeDirectory } from "../support/city.ts"
import { SERVERS, sql } from "../support/stores.ts"
import { engineOn } from "./application.ts"
import { proxyTo } from "./proxy.ts"

const SECRET = "hunter2"

// No name is really looked up, so a URL that is misread cannot reach another machine.
beforeEach(() => {
  const { lookup } = dns
  const spy = vi
    .spyOn(dns, "lookup")
    .mockImplementation(((host: string, options: object, done: (error: unknown) => void) =>
      host === "127.0.0.1"
        ? lookup(host, options, done)
        : setImmediate(done, new Error(`getaddrinfo ENOTFOUND ${host}`))) as typeof lookup)
  onTestFinished(() => spy.mockRestore())
})

const expectOneLine = async (store: string, says: RegExp, secret = SECRET) => {
  const error = await openEngine({ store }).then(
    (engine) => engine.close(),
    (thrown: unknown) => thrown,
  )
  expect(error).toMatchObject({
    name: expect.stringMatching(/StoreError|Refusal/),
    message: expect.stringMatching(says),
  })
  const { message, stack } = error as Error
  expect(message).not.toContain("\n")
  expect(
    [message, stack, inspect(error, { depth: null, showHidden: true }), JSON.stringify(error)].join(),
  ).not.toContain(secret)
}

describe.each(SERVERS)("a wrong address for $name", ({ name, fresh }) => {
  const changed = (store: string, parts: Partial<URL>) => Object.assign(new URL(store), parts).href

  it("gives one line that says what is wrong, and never the password", async () => {
    const store = await fresh()
    const { password } = new URL(store)
    const proxy = await proxyTo(store)
    proxy.cut()
    await expectOneLine(changed(store, { password: SECRET }), /authentication failed|Access denied/)
    await expectOneLine(
      changed(store, { password: "", search: `password=${SECRET}` }),
      /authentication failed|Access denied/,
    )
    await expectOneLine(changed(store, { password: "" }), /password/)
    await expectOneLine(changed(store, { username: "nobody" }), /nobody/, password)
    await expectOneLine(
      changed(store, { pathname: "absent" }),
      /"absent" does not exist|Unknown database 'absent'/,
      password,
    )
    await expectOneLine(changed(store, { hostname: "db.invalid" }), /ENOTFOUND db.invalid/, password)
    await expectOneLine(proxy.url, /Connection (terminated|lost)|ECONNRESET/, password)
    const search = name === "MySQL" ? "ssl=absent" : `sslrootcert=${makeDirectory().path}/absent`
    await expectOneLine(changed(store, { search }), /absent/, password)
    if (name === "MySQL") await expectOneLine(changed(store, { pathname: "" }), /names no database/, password)
  })

  it("is right once the password's odd characters are escaped", async () => {
    const store = await fresh()
    const [user, password] = [new URL(store).pathname.slice(1), "a/b?c#d@e%f:g é"]
    if (name === "PostgreSQL") await sql(store, `CREATE ROLE ${user} LOGIN PASSWORD '${password}'`)
    else await sql(store, `CREATE USER ${user}@'127.0.0.1' IDENTIFIED BY '${password}'`)
    const url = changed(store, { username: user, password: encodeURIComponent(password) })
    // It is let in, and then found to have no rights.
    await expectOneLine(url, /permission denied for database|to database/, "b?c")
  })
})

describe("a store's address", () => {
  it.each([`${SECRET}/x`, `1/${SECRET}`, `1?${SECRET}`, `1?a=${SECRET}`, `1#${SECRET}`, `${SECRET}%`, `${SECRET}@/x`])(
    "is refused if the password %s would be taken for something else",
    (password) =>
      expect(() => new Address(`postgres://me:${password}@db.invalid/app`)).toThrow(/^The store's URL is not valid/),
  )

  it.each([
    `postgress://me:${SECRET}@db.invalid/app`,
    `me:${SECRET}@db.invalid/app`,
    `host=db.invalid password=${SECRET}`,
  ])("is not taken for a file's name: %s", (store) => expectOneLine(store, /must be a postgres:\/\/ or mysql:\/\/ URL/))

  it.each(SERVERS.filter(({ name }) => name === "PostgreSQL"))(
    "may give its host as a parameter",
    async ({ fresh }) => {
      const { username, password, pathname, hostname, port } = new URL(await fresh())
      await engineOn(`postgresql://${username}:${password}@${pathname}?host=${hostname}&port=${port}`)
    },
  )
})
