import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/build.ts", "test/support/databases.ts"],
    // No test measures time. This only ends one that hangs, with room for a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests mostly wait, for a lease or a server.
    maxWorkers: availableParallelism() + 1,
  },
})
