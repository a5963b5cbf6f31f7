#!/bin/bash
# Runs in the working directory after the agent. It must write a reward, and 1 or more passes.
answer=$(cat largest.txt)
echo "the answer is '$answer'"

if [[ $answer == 120 ]]; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
