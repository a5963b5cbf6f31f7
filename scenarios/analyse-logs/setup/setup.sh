#!/bin/bash
exec python3 "${0%/*}/ssh_logs.py"
