// A loopback proxy in front of a test's server, which breaks connections at chosen moments.
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { onTestFinished } from "vitest"

export interface Proxy {
  readonly url: string
  /** Lets the next request that matches reach the server, and breaks the connection in place of its reply. */
  readonly loseReply: (request: RegExp) => Promise<void>
  /** Breaks the client's side at the next request that matches. Gives the function that delivers it after all. */
  readonly delay: (request: RegExp) => Promise<() => Promise<unknown>>
  /** From now on, each reply passes through this. */
  readonly rewrite: (edit: (reply: Buffer) => Buffer) => void
  /** Breaks every connection, and each new one until `mend`. */
  readonly cut: () => void
  readonly mend: () => void
  /** How many connections it has turned away. */
  readonly refused: () => number
}

interface Trap {
  readonly request: RegExp
  readonly spring: (client: Socket, server: Socket, bytes: Buffer) => void
}

export const proxyTo = async (store: string): Promise<Proxy> => {
  const { hostname, port } = new URL(store)
  const sockets = new Set<Socket>()
  const clients = new Set<Socket>()
  const traps = new Set<Trap>()
  let [isCut, refused] = [false, 0]
  let edit = (reply: Buffer): Buffer => reply

  const proxy = createServer({ noDelay: true }, (client) => {
    if (isCut) return void (refused++, client.on("error", () => {}).destroy())
    const server = connect({ host: hostname, port: Number(port), noDelay: true })
    let trapped = false
    clients.add(client)
    client.on("data", (bytes) => {
      const trap = [...traps].find(({ request }) => request.test(bytes.toString("latin1")))
      if (!trap) return void server.write(bytes)
      traps.delete(trap)
      trapped = true
      trap.spring(client, server, bytes)
    })
    server.on("data", (bytes) => trapped || client.write(edit(bytes)))
    client.on("close", () => trapped || server.end())
    server.on("close", () => client.end())
    for (const socket of [client, server]) {
      sockets.add(socket)
      socket.on("error", () => {}).on("close", () => sockets.delete(socket))
    }
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  const cut = (): void => {
    isCut = true
    for (const client of clients) client.destroy()
  }
  onTestFinished(() => (proxy.close(), sockets.forEach((socket) => socket.destroy())))

  const deliver = (server: Socket, bytes: Buffer): Promise<unknown> => once(server.end(bytes), "close")
  return {
    url: Object.assign(new URL(store), { port: (proxy.address() as AddressInfo).port }).href,
    loseReply: (request) =>
      new Promise((resolve) =>
        traps.add({
          request,
          spring: (client, server, bytes) =>
            server.once("data", () => (resolve(), client.destroy(), server.end())).write(bytes),
        }),
      ),
    delay: (request) =>
      new Promise((resolve) =>
        traps.add({
          request,
          spring: (client, server, bytes) => (client.destroy(), resolve(() => deliver(server, bytes))),
        }),
      ),
    rewrite: (next) => void (edit = next),
    cut,
    mend: () => void (isCut = false),
    refused: () => refused,
  }
}
