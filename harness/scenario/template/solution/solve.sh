#!/bin/bash
# What the agent `oracle` runs. It must pass.
sort -n numbers.txt | tail -1 >largest.txt
