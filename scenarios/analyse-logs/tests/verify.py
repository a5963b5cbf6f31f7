"""Compares the report with the break-in that the logs were written around."""

import json
from pathlib import Path

import ssh_logs

truth = {
    "address": ssh_logs.INTRUDER,
    "account": ssh_logs.ACCOUNT,
    "time": ssh_logs.timestamp(ssh_logs.BREAK_IN_SECOND),
    "failures": sum(times for _, times in ssh_logs.GUESSES),
}
path = Path("/app/report.json")
assert path.is_file(), "there is no report"
report = json.loads(path.read_bytes())
for key, value in truth.items():
    assert report.get(key) == value, f"{key} is not {report.get(key)!r}"
print("the report is right")
