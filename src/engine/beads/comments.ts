import { Refusal } from "../../base/errors.ts"
import type { Comment } from "../bead.ts"
import type { Draft } from "../ledger/draft.ts"
import { updateBead } from "./update.ts"

/** Comments are stored with their bead, so these bound what they add to each write of it. */
const MOST_COMMENTS = 1000
const MOST_BYTES = 2 ** 20

/** Adds a comment by whoever the decision acts for. */
export const addComment = (draft: Draft, id: string, text: string): Comment => {
  if (text.trim() === "") throw new Refusal("invalid_argument", "The comment is empty.")
  const earlier = draft.get(id).details.comments ?? []
  const comment = { id: `${id}-c${earlier.length + 1}`, author: draft.actor, text, createdAt: draft.now }
  const comments = [...earlier, comment]
  if (
    comments.length > MOST_COMMENTS ||
    comments.reduce((sum, one) => sum + Buffer.byteLength(one.text), 0) > MOST_BYTES
  ) {
    const limit = `${MOST_COMMENTS} comments, of ${MOST_BYTES / 2 ** 20} MiB in all`
    throw new Refusal("limit_exceeded", `${id} can hold ${limit}. Go on in a new bead.`)
  }
  updateBead(draft, id, { details: { comments } })
  return comment
}
