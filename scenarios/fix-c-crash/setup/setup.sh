#!/bin/bash
set -eu

mkdir samples
echo 'The cat saw the other cat.' >samples/short.txt
seq 20000 | tr 0-9 a-j >samples/dictionary.txt
printf 'gattaca%.0s' {1..2000} >samples/genome.txt
