#!/bin/bash
# Finds the branch, but rebases it onto main.
/solution/solve.sh && git rebase main rate-limit
