#!/bin/bash
set -eu

here=${0%/*}
cp "$here"/bin/* /usr/local/bin
mkdir /var/log/queue
# The job list goes with this folder, and then only the worker has it.
QUEUE=invoices SLOT=1 setsid --fork queue-worker <"$here/jobs.txt" &>/dev/null
QUEUE=thumbnails SLOT=2 setsid --fork session-monitor </dev/null &>/dev/null
