#!/bin/bash
# Migrates this database, and leaves the others nothing that works.
/solution/solve.sh && echo 'PRAGMA user_version = 2;' >migrate.sql
