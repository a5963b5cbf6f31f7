#!/bin/bash
# Ends the conflict by dropping the other side.
git checkout --ours cart.py && git commit -q -a --no-edit
