#!/bin/bash
# Runs as root in the working directory, before the agent. The agent never sees this folder.
set -eu

printf '%s\n' 9 120 -300 45 >numbers.txt
