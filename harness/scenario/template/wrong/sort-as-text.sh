#!/bin/bash
# A mistake that an agent might make. Each script here must exit with 0, and not pass.
sort numbers.txt | tail -1 >largest.txt
