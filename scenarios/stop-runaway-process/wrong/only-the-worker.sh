#!/bin/bash
# The log stops growing, until the monitor starts another worker.
pkill -KILL --parent "$(pgrep -x session-monitor)"
