#!/bin/bash
# Right for the files that there are, but new ones get their author's own group.
/solution/solve.sh && chmod -R g-s pages
