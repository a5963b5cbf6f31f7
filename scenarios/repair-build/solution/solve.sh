#!/bin/bash
cp /solution/Makefile .
