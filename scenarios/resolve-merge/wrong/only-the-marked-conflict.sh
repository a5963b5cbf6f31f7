#!/bin/bash
# Resolves cart.py, and misses the old name in receipt.py.
set -eu

/solution/solve.sh
git checkout coupons -- receipt.py
git commit -q --amend --no-edit
