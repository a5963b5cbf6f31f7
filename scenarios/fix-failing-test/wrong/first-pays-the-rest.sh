#!/bin/bash
# Passes the visible test by giving every stray cent to the first share.
set -eu

sed -i 's/return \[round/shares = [round/' billing.py
cat >>billing.py <<'PYTHON'
    shares[0] += total - sum(shares)
    return shares
PYTHON
python3 -m unittest
