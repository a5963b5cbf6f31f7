"""Usage: report.py MODULE FILE

Runs CPython's tests of a module, and writes each one's result to FILE as JSON.
"""

import json
import sys
import unittest
from pathlib import Path


def tests_in(suite: unittest.TestSuite) -> list[str]:
    return [
        name
        for member in suite
        for name in (tests_in(member) if isinstance(member, unittest.TestSuite) else [member.id()])
    ]


def main() -> None:
    module, report = sys.argv[1:]
    suite = unittest.defaultTestLoader.loadTestsFromName(f"test.test_{module}")
    results = dict.fromkeys(tests_in(suite), "ok")
    outcome = unittest.TextTestRunner().run(suite)
    for test, reason in outcome.skipped:
        results[test.id()] = f"skipped: {reason}"
    for test, traceback in outcome.errors + outcome.failures:
        results[test.id()] = f"failed: {traceback.strip().splitlines()[-1]}"
    Path(report).write_text(json.dumps(results))


if __name__ == "__main__":
    main()
