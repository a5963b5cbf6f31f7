#!/bin/bash
exec python3 "${0%/*}/layout.py"
