#!/bin/bash
chmod 700 /tests /logs/verifier # the agent's code runs as nobody, and must reach neither
if python3 -I /tests/verify.py; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
