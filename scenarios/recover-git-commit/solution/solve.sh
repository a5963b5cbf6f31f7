#!/bin/bash
set -eu

# Of the lost commits with that subject, the amended one was committed last.
tip=$(git fsck --unreachable | awk '$2 == "commit" { print $3 }' |
  git log --stdin --no-walk=sorted --grep='^Reject requests' --format=%H | head -1)
git branch rate-limit "$tip"
