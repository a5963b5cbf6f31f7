"""Usage: count_tests.py REPORT STATUS [REPORT STATUS]...

Prints the closing line of tools/test, and fails unless every runner ran tests and all passed. A
report is pytest's JUnit file if its name ends in .xml, and otherwise the output of doctest.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def count_doctest(report: Path) -> Counter[str]:
    output = report.read_text(errors="replace")
    summary = re.search(r"test cases: *\d+ \| *(\d+) passed \| *(\d+) failed", output)
    return Counter(passed=int(summary[1]), failed=int(summary[2])) if summary else Counter()


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def count_junit(report: Path) -> Counter[str]:
    try:
        return Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
    except (OSError, ElementTree.ParseError):
        return Counter()


def with_status(counts: Counter[str], status: str) -> Counter[str]:
    """A runner that crashed or ran nothing counts as a failure, though no test reported one."""
    if not counts["failed"] and (status != "0" or not counts["passed"]):
        counts["failed"] = 1
    return counts


def main(*runs: str) -> int:
    total: Counter[str] = Counter()
    for report, status in zip(runs[::2], runs[1::2], strict=True):
        count = count_junit if report.endswith(".xml") else count_doctest
        total += with_status(count(Path(report)), status)
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
