#!/bin/bash
# Two transfers in opposite directions can each hold the lock that the other needs.
/solution/solve.sh && sed -i 's/sorted({source, target})/dict.fromkeys([source, target])/' bank.py
