#!/bin/bash
exec python3 "${0%/*}/old_shop.py"
