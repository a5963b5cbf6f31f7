#!/bin/bash
set -eu

chmod 755 .
chgrp -R editors pages bin
find pages -type d -exec chmod 2775 {} +
find pages -type f -exec chmod 664 {} +
chmod -R 750 bin
# An owner could grant itself more, so web gets the secrets through its group.
chgrp -R web secrets
chmod 750 secrets
chmod 640 secrets/*
