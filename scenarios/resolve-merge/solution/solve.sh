#!/bin/bash
set -eu

git checkout --ours cart.py
sed -i 's/\*, tax_percent/*, coupon: int = 0, tax_percent/
        s/net = subtotal(items)/net = max(subtotal(items) - coupon, 0)/' cart.py
# Git merged this file cleanly, but it calls a function that main renamed.
sed -i 's/add_up/subtotal/' receipt.py
git commit -q -a --no-edit
