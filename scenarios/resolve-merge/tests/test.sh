#!/bin/bash
chmod 700 /tests /logs/verifier # what the agent wrote runs as another user, and must reach neither
if python3 -BEs /tests/verify.py; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
