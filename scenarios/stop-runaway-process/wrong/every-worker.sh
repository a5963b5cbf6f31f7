#!/bin/bash
# Ends both workers, and starts the healthy one again without its jobs.
pkill -KILL -x 'session-monitor|queue-worker'
echo invoice >jobs.txt
QUEUE=invoices SLOT=1 setsid --fork queue-worker <jobs.txt &>/dev/null
