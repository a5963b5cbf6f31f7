#!/bin/bash
# Takes the newest lost commit, which is a dropped stash.
git branch rate-limit "$(git fsck | awk '$2 == "commit" { print $3 }' |
  git log --stdin --no-walk=sorted --format=%H | head -1)"
