#!/bin/bash
# In floating point, 19.99 * 100 is just under 1999.
sed -i 's/round(/(/' /solution/migrate.sql && /solution/solve.sh
