import { join } from "node:path"
import { defineConfig } from "vitest/config"

export default defineConfig({
  root: join(import.meta.dirname, "../.."),
  test: {
    include: ["test/agents/*.agents.ts"],
    globalSetup: ["test/support/build.ts"],
    testTimeout: 300_000,
    hookTimeout: 600_000,
  },
})
