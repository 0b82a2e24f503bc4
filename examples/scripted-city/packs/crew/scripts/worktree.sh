# Usage: worktree.sh REPOSITORY DIRECTORY
# A session may be restarted, or its tree kept because it holds unsaved work, so an existing tree is left as it is.
set -eu
[ -e "$2/.git" ] || git -C "$1" worktree add --quiet --detach "$2"
