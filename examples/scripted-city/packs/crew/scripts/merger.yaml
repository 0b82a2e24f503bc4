description: Merges a builder's branch into the rig's checkout, and closes the bead.
schema_version: v1

turns:
  - when: { hook: has_work }
    do:
      - bd_claim: "{bead.id}"
      - shell: |
          git -c user.name="$GC_SCRIPT_ALIAS" -c user.email=merger@example.com -c commit.gpgsign=false \
            merge --quiet --no-ff --no-edit "refs/heads/$GC_SCRIPT_BEAD_METADATA_BRANCH" || { git merge --abort; exit 1; }
      - mail_send:
          to: human
          subject: "Merged: {bead.title}"
          body: "{alias} merged {bead.metadata.branch}."
      - bd_update:
          id: "{bead.id}"
          status: closed

  - when: { hook: empty }
    do:
      - log: Nothing to merge.
