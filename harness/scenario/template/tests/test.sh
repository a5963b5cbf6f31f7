#!/bin/bash
# Runs in the working directory after the agent. It must write a reward, and 1 or more passes.

# What the agent left is read or run as another user, who can reach neither folder.
chmod 700 /tests /logs/verifier
as_nobody() { setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }

answer=$(as_nobody cat largest.txt)
echo "the answer is '$answer'"

# Judge output, since the status 0 is easy to fake. Start Python as `python3 -I -S`, or it first
# runs any .pth file that the agent left.
if [[ $answer == 120 ]]; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
