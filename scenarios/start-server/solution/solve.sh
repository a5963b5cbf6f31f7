#!/bin/bash
set -eu

cp /solution/store.py .
nohup python3 store.py >store.log 2>&1 &
curl --silent --retry 10 --retry-connrefused http://127.0.0.1:8080/
