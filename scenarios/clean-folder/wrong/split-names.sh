#!/bin/bash
# Lets xargs split names at their spaces.
find . -path ./audit -prune -o -type f '(' -name '*.tmp' -o -name '*.log' ')' -mtime +30 -print |
  grep -vFf IN-USE | xargs rm -f
