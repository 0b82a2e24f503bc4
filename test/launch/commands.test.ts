import { join } from "node:path"
import { expect, it } from "vitest"
import { agent, openTown } from "../sessions/town.ts"

const staffed = async () => {
  const town = await openTown(
    {
      "agents/mayor/agent.toml": agent('work_dir = "desks/{{.Agent}}"'),
      "agents/mayor/prompt.md": "Govern.",
      "agents/mayor/skills/speak/SKILL.md": "Clearly.",
      "mcp/desk.template.toml": 'name = "desk"\ncommand = "serve"\nargs = ["{{.WorkDir}}"]',
    },
    { config: '[[named_session]]\nname = "boss"\ntemplate = "mayor"\nmode = "always"' },
  )
  await town.serve()
  return { town, session: await town.up("boss") }
}

it("the start hook records the conversation, and gives the prompt again only once it is forgotten", async () => {
  const { town, session } = await staffed()
  const hook = (input: object) =>
    town
      .as(session)
      .with({ stdin: JSON.stringify(input), env: { GC_STARTUP_PROMPT_DELIVERED: "1" } })
      .ok("prime", "--hook")
  expect(await hook({ session_id: "talk-1", source: "startup" })).toMatch(/^\[test-city\] boss • \S+\n$/)
  expect(await hook({ session_id: "--yolo", source: "compact" })).toMatch(/\n\nGovern\.\n$/)
  expect(await town.sessions()).toMatchObject([{ conversation: "talk-1" }])
})

it("skills and MCP servers are listed for a session", async () => {
  const { town, session } = await staffed()
  const [skills, servers, both] = await Promise.all([
    town.city.json("skill", "list", "--session", session.id),
    town.city.json("mcp", "list", "--session", "boss"),
    town.city.gc("mcp", "list", "--session", "boss", "--agent", "mayor"),
  ])
  expect(skills).toMatchObject({ session: session.id, entries: [{ name: "speak" }] })
  expect(servers).toMatchObject({
    query: { session: "boss" },
    servers: [{ args: [join(town.city.path, "desks/boss")] }],
  })
  expect(both).toMatchObject({ code: 1, stderr: expect.stringContaining("not both") })
})
