#!/bin/bash
set -eu

groupadd editors
useradd --groups editors writer
useradd --groups editors reviewer
useradd --system web
useradd visitor

cp -R "${0%/*}/site/." .
chmod -R 777 .
