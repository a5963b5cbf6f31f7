#!/bin/bash
# Fixed dates give the commits the names that the verifier knows.
set -eu

at() { export GIT_AUTHOR_DATE="2025-03-03T$1:00Z" GIT_COMMITTER_DATE="2025-03-03T$1:00Z"; }
commit() {
  at "$1"
  git add .
  git commit -q -m "${@:2}"
}

git init -q -b main
git config user.name Developer
git config user.email developer@example.com
git config maintenance.auto false

printf 'def handle(request):\n    return 200\n' >server.py
commit 09:00 'Answer requests'

git switch -q -c rate-limit
printf 'from collections import Counter\n\nseen = Counter()\n' >limits.py
commit 10:00 'Count requests by client'
printf '\n\ndef allowed(client):\n    return seen[client] > 100\n' >>limits.py
commit 10:30 'Reject requests over the limit'
sed -i 's/> 100/< 100/' limits.py
commit 10:40 'Reject requests over the limit' --amend

# A dropped stash is the newest thing that nothing points to.
echo 'print(seen)' >>limits.py
at 11:00
git stash -q
git stash drop -q

git switch -q main
echo 'A small server.' >README
commit 12:00 'Add a README'
git branch -q -D rate-limit
git reflog expire --expire=now --all
rm -f .git/ORIG_HEAD
