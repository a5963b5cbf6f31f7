#!/bin/bash
# Safe, but every transfer waits for every other.
/solution/solve.sh && sed -i 's/sorted({source, target})/[min(self._locks)]/' bank.py
