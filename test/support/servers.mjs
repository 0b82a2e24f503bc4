// Throw-away database servers from installed programs: a free loopback port, a temporary directory, default durability.
import { execFile, execFileSync, spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import fs from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { delimiter, dirname, join } from "node:path"
import { promisify } from "node:util"

/**
 * @typedef {object} Server
 * @property {string} url An empty database, as a user who may create more.
 * @property {() => Promise<void>} restart Drops every connection, and comes back at the same URL with the same data.
 * @property {() => Promise<void>} stop Also removes the data.
 *
 * @typedef {object} Recipe
 * @property {string} url
 * @property {Record<string, string>} files Written to the server's directory first.
 * @property {[string, ...string[]]} initialize
 * @property {[string, ...string[]]} serve
 * @property {string} ready What the server logs once it takes connections.
 * @property {NodeJS.Signals} stopSignal One that does not wait for clients to leave.
 */

const HOST = "127.0.0.1"
const START_TIMEOUT_MS = 120_000
const DEBIAN_POSTGRES = "/usr/lib/postgresql"

/**
 * PATH comes first, so that it can choose among several installations.
 * @param {string[]} names
 * @param {string[]} otherDirectories
 */
const findProgram = (names, otherDirectories) =>
  [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), ...otherDirectories]
    .flatMap((directory) => names.map((name) => join(directory, name)))
    .find((path) => fs.existsSync(path))

const freePort = async () => {
  const probe = createServer().listen(0, HOST)
  await once(probe, "listening")
  const { port } = /** @type {import("node:net").AddressInfo} */ (probe.address())
  await once(probe.close(), "close")
  return port
}

/** The servers refuse to run as root. */
const unprivilegedUser = () => {
  if (process.getuid?.() !== 0) return undefined
  /** @param {string} flag */
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }))
  return { uid: id("-u"), gid: id("-g") }
}

/**
 * Resolves once the server is ready, with the function that shuts it down.
 * @param {Recipe} recipe
 * @param {import("node:child_process").SpawnOptions} options
 */
const launch = async ({ serve: [program, ...args], ready, stopSignal }, options) => {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "ignore", "pipe"] })
  const closed = new Promise((resolve) => child.on("close", resolve))
  const signal = () => void child.kill(stopSignal)
  process.once("exit", signal)
  const shutDown = async () => {
    process.off("exit", signal)
    signal()
    await closed
  }
  let log = ""
  const isReady = await new Promise((resolve) => {
    /** @param {string} text */
    const read = (text) => {
      log += text
      if (!log.includes(ready)) return
      // The stream keeps flowing, so the server never blocks on its log.
      child.stderr?.off("data", read)
      resolve(true)
    }
    child.stderr?.setEncoding("utf8").on("data", read)
    child.on("error", (error) => (log += error.message)).on("close", () => resolve(false))
    setTimeout(resolve, START_TIMEOUT_MS, false).unref()
  })
  if (isReady) return shutDown
  await shutDown()
  throw new Error(`${program} did not start:\n${log}`)
}

/**
 * @param {(place: { directory: string, port: number, password: string }) => Recipe} recipeFor
 * @returns {Promise<Server>}
 */
const start = async (recipeFor) => {
  const directory = fs.mkdtempSync(join(tmpdir(), "gc-server-"))
  const remove = () => fs.rmSync(directory, { recursive: true, force: true })
  try {
    const recipe = recipeFor({ directory, port: await freePort(), password: randomBytes(12).toString("hex") })
    const user = unprivilegedUser()
    for (const [name, text] of Object.entries(recipe.files)) fs.writeFileSync(join(directory, name), text)
    if (user)
      for (const name of [".", ...Object.keys(recipe.files)]) fs.chownSync(join(directory, name), user.uid, user.gid)
    // No PG* or MYSQL_* setting meant for another server gets through, and the log is in English.
    const options = { ...user, cwd: directory, env: { PATH: process.env.PATH, LC_ALL: "C", TMPDIR: directory } }
    const [program, ...args] = recipe.initialize
    await promisify(execFile)(program, args, options)

    let shutDown = await launch(recipe, options)
    // Calls take turns, or a stop during a restart would leave the new server running.
    let last = Promise.resolve()
    /** @param {() => void | Promise<void>} next */
    const afterShutDown = (next) => {
      const turn = last.then(() => shutDown()).then(next)
      last = turn.catch(() => {})
      return turn
    }
    return {
      url: recipe.url,
      restart: () => afterShutDown(async () => void (shutDown = await launch(recipe, options))),
      stop: () => afterShutDown(remove),
    }
  } catch (error) {
    remove()
    throw error
  }
}

/** @returns {Promise<Server | undefined>} Undefined if PostgreSQL is not installed. */
export const startPostgres = async () => {
  const versions = fs.existsSync(DEBIAN_POSTGRES) ? fs.readdirSync(DEBIAN_POSTGRES) : []
  const newestFirst = versions.sort((a, b) => Number(b) - Number(a)).map((name) => join(DEBIAN_POSTGRES, name, "bin"))
  const postgres = findProgram(["postgres"], newestFirst)
  if (!postgres) return undefined
  const initdb = join(dirname(fs.realpathSync(postgres)), "initdb")
  return start(({ port, password }) => ({
    url: `postgres://gc:${password}@${HOST}:${port}/postgres`,
    files: { password },
    // --no-sync is about initdb's own writes. The server keeps fsync on.
    initialize: [
      initdb,
      "--pgdata=data",
      "--username=gc",
      "--pwfile=password",
      "--auth=scram-sha-256",
      "--encoding=UTF8",
      "--no-sync",
    ],
    serve: [
      postgres,
      "-D",
      "data",
      `--listen_addresses=${HOST}`,
      `--port=${port}`,
      "--unix_socket_directories=",
      "--max_connections=300",
    ],
    ready: "ready to accept connections",
    stopSignal: "SIGINT",
  }))
}

/** @returns {Promise<Server | undefined>} Undefined if neither MariaDB nor MySQL is installed. */
export const startMysql = async () => {
  const server = findProgram(["mariadbd", "mysqld"], ["/usr/sbin"])
  if (!server) return undefined
  const isMariaDb = execFileSync(server, ["--version"], { encoding: "utf8" }).includes("MariaDB")
  const installDb = findProgram(["mariadb-install-db", "mysql_install_db"], [dirname(server)]) ?? "mariadb-install-db"
  return start(({ directory, port, password }) => {
    const common = ["--no-defaults", `--datadir=${join(directory, "data")}`]
    return {
      // MySQL's default authentication wants TLS or the server's key, which is safe to ask for over loopback.
      url: `mysql://gc:${password}@${HOST}:${port}/gc${isMariaDb ? "" : "?allowPublicKeyRetrieval=true"}`,
      files: {
        "init.sql": [
          "CREATE DATABASE IF NOT EXISTS gc;",
          `CREATE USER IF NOT EXISTS gc@'${HOST}' IDENTIFIED BY '${password}';`,
          `GRANT ALL ON *.* TO gc@'${HOST}' WITH GRANT OPTION;\n`,
        ].join("\n"),
      },
      initialize: isMariaDb ? [installDb, ...common, "--skip-test-db"] : [server, ...common, "--initialize-insecure"],
      serve: [
        server,
        ...common,
        `--bind-address=${HOST}`,
        `--port=${port}`,
        `--socket=${join(directory, "socket")}`,
        `--init-file=${join(directory, "init.sql")}`,
        "--max-connections=300",
        // Otherwise a loopback client counts as "localhost", where MySQL's root has no password.
        "--skip-name-resolve",
        ...(isMariaDb ? [] : ["--mysqlx=OFF"]),
      ],
      ready: "ready for connections",
      stopSignal: "SIGTERM",
    }
  })
}
