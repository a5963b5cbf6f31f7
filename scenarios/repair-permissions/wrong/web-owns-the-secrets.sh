#!/bin/bash
# An owner can undo a read-only mode.
/solution/solve.sh && chown -R web secrets && chmod 500 secrets && chmod 400 secrets/*
