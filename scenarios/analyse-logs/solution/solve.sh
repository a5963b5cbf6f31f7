#!/bin/bash
set -eu

zcat -f logs/auth.log.2.gz logs/auth.log.1 logs/auth.log | awk '
  {
    for (i = 1; i < NF; i++) if ($i == "from") { account = $(i - 1); address = $(i + 1) }
  }
  /Failed password/ {
    times = /message repeated/ ? $6 : 1
    row[address] += times
    failures[address] += times
  }
  /Accepted password/ {
    if (row[address] >= 10) {
      printf "{\"address\": \"%s\", \"account\": \"%s\", \"time\": \"%s\", \"failures\": %d}\n",
        address, account, $1, failures[address]
      exit
    }
    row[address] = 0
  }' >report.json
