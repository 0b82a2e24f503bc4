description: Writes a note about the bead on a branch of its own, and hands that branch to the merger.
schema_version: v1

turns:
  - when: { hook: has_work }
    do:
      - bd_claim: "{bead.id}"
      # Each part can be done again, in case a session died half-way.
      - shell: |
          set -eu
          branch="work/$GC_SCRIPT_BEAD_ID"
          git switch --quiet --ignore-other-worktrees "$branch" 2>/dev/null || git switch --quiet --create "$branch"
          mkdir -p notes
          printf '%s\n' "$GC_SCRIPT_BEAD_TITLE" > "notes/$GC_SCRIPT_BEAD_ID.md"
          git add notes
          git diff --cached --quiet ||
            git -c user.name="$GC_SCRIPT_ALIAS" -c user.email=builder@example.com -c commit.gpgsign=false \
              commit --quiet --message="$GC_SCRIPT_BEAD_TITLE"
          # The branch has the work now. Off it, the tree holds nothing of its own, and so can be pruned.
          git switch --quiet --detach main-worktree/HEAD
      - bd_update:
          id: "{bead.id}"
          status: open
          assignee: "{rig}/crew.merger"
          metadata:
            branch: "work/{bead.id}"
            gc.routed_to: "{rig}/crew.merger"
      - log: "Handed {bead.id} to the merger."

  - when: { hook: empty }
    do:
      - log: Nothing to build.
