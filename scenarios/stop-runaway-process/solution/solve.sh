#!/bin/bash
set -eu

# Both workers have the same command line, so the one to end is found by the log that it holds.
log=$(grep -l '^error' /var/log/queue/*)
for pid in $(pgrep -x queue-worker); do
  if [[ $(readlink "/proc/$pid/fd/1") == "$log" ]]; then
    monitor=$(ps -o ppid= -p "$pid")
    kill -KILL "${monitor// /}" "$pid"
  fi
done
