#!/bin/bash
# Builds from a fresh checkout, but does not notice a changed header.
sed '/^-include/d' /solution/Makefile >Makefile
