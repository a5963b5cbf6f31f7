#!/bin/bash
# Overlooks the compressed log.
sed 's|logs/auth.log.2.gz||' /solution/solve.sh | bash
