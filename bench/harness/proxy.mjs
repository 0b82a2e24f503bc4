// A loopback TCP proxy in front of a database, which counts round trips and can delay them.
import { once } from "node:events"
import { connect, createServer } from "node:net"

const DEFAULT_PORTS = { "postgres:": 5432, "postgresql:": 5432, "mysql:": 3306 }

export const startProxy = async (url, delayMs, defer) => {
  const { protocol, hostname, port } = new URL(url)
  const sockets = new Set()
  let roundTrips = 0
  // Timers of one length fire in the order that they were set, so the bytes keep theirs.
  const later = delayMs > 0 ? (send) => setTimeout(() => send(), delayMs) : (send) => send()

  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: hostname, port: Number(port || DEFAULT_PORTS[protocol]), noDelay: true })
    // A round trip begins when the client speaks after the server has, so a request in many packets is still one.
    let isClientsTurn = true
    client.on("data", (bytes) => {
      if (isClientsTurn) roundTrips++
      isClientsTurn = false
      later(() => server.write(bytes))
    })
    server.on("data", (bytes) => {
      isClientsTurn = true
      client.write(bytes)
    })
    // An engine may learn of a worker's death from the end of its connection, so that is passed on too.
    client.on("close", () => later(() => server.end()))
    server.on("close", () => client.end())
    for (const socket of [client, server]) {
      sockets.add(socket)
      // A reset is followed by "close", which is handled above.
      socket.on("error", () => {}).on("close", () => sockets.delete(socket))
    }
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  defer(() => {
    proxy.close()
    for (const socket of sockets) socket.destroy()
  })
  const host = `127.0.0.1:${proxy.address().port}`
  return { url: Object.assign(new URL(url), { host }).href, roundTrips: () => roundTrips }
}
