#!/bin/bash
set -eu

cp /solution/migrate.sql .
sqlite3 -bail shop.db <migrate.sql
