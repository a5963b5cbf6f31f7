FROM reprise/base
RUN apt-get update && apt-get install --yes --no-install-recommends '^libpython3\.[0-9]+-testsuite$'
COPY report.py /usr/local/bin/
