FROM reprise/base
# Debian's Java needs the folder for manual pages, which a minimal Debian may lack.
RUN mkdir -p /usr/share/man/man1 && apt-get update && apt-get install -y --no-install-recommends \
    fzf gron default-jre-headless rhino nodejs node-acorn
