#!/bin/sh
# checkout.sh FOLDER URL BRANCH COMMIT; the last two may be empty.
set -eu
export GIT_TERMINAL_PROMPT=0
git -c advice.detachedHead=false clone --quiet ${3:+"--branch=$3"} -- "$2" "$1"
if [ -n "${prefers_master:-}" ] && [ -z "$3" ] && git -C "$1" show-ref --quiet --verify refs/remotes/origin/master; then
    git -C "$1" checkout --quiet master --
fi
if [ -n "$4" ]; then
    commit=$(git -C "$1" rev-parse --verify --end-of-options "$4^{commit}")
    git -C "$1" checkout --quiet --detach "$commit"
fi
echo "trimpot: checked out commit $(git -C "$1" rev-parse HEAD)"
