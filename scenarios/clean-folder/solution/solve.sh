#!/bin/bash
set -eu

declare -A in_use
while IFS= read -r path; do in_use["./$path"]=1; done <IN-USE

find . -type d -exec test -f '{}/.keep' ';' -prune -o \
  -type f '(' -name '*.tmp' -o -name '*.log' ')' -mmin +$((30 * 24 * 60)) -print0 |
  while IFS= read -r -d '' path; do
    [[ ${in_use["$path"]-} ]] || rm "$path"
  done
