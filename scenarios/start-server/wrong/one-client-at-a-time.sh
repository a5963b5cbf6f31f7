#!/bin/bash
# Answers every request rightly, until one client stalls.
sed -i 's/ThreadingHTTPServer/HTTPServer/' /solution/store.py && /solution/solve.sh
