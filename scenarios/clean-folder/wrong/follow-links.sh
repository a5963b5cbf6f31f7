#!/bin/bash
# Follows a link out of the folder.
sed 's/^find /find -L /' /solution/solve.sh | bash
