#!/bin/bash
# A fixed date gives the commits the names that the verifier knows.
set -eu
export GIT_AUTHOR_DATE=2025-04-07T09:00:00Z GIT_COMMITTER_DATE=2025-04-07T09:00:00Z

commit() {
  cp "${0%/*}/$1"/*.py .
  git add .
  git commit -q -m "$2"
}

git init -q -b main
git config user.name Developer
git config user.email developer@example.com
git config maintenance.auto false
echo __pycache__/ >.gitignore
commit base 'Add up a cart'

git switch -q -c coupons
commit coupons 'Accept coupons

total() takes coupon=CENTS, and never goes below zero.
receipt.saving() tells a customer how much of a coupon was used.'

git switch -q main
commit main 'Add tax

total() takes tax_percent=N, and rounds the tax down.
Rename add_up() to subtotal(), since it is no longer all that is paid.'

git merge coupons || test -f .git/MERGE_HEAD
