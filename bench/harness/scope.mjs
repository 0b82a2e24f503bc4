/** Calls `body(defer)`, then what it deferred, last first, whatever fails. */
export const withScope = async (body) => {
  const releases = []
  try {
    return await body((release) => void releases.push(release))
  } finally {
    while (releases.length > 0) {
      try {
        await releases.pop()()
      } catch (error) {
        console.error(`bench: could not clean up: ${error.message}`)
      }
    }
  }
}
