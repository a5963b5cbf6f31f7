"""The line that ends tools/test."""

import subprocess
import sys

import pytest
from driver import ROOT

UNIT = "[doctest] test cases:  3 |  3 passed | 0 failed | 1 skipped\n"
PASSED = "<testsuite><testcase/><testcase><skipped/></testcase></testsuite>"
FAILED = "<testsuite><testcase><failure/></testcase><testcase><error/></testcase></testsuite>"


@pytest.mark.parametrize(
    ("unit", "unit_status", "e2e", "e2e_status", "line"),
    [
        (UNIT, "0", PASSED, "0", "4 passed, 0 failed, 1 skipped"),
        (UNIT, "0", FAILED, "1", "3 passed, 2 failed"),
        ("", "139", PASSED, "0", "1 passed, 1 failed, 1 skipped"),
        (UNIT, "0", PASSED, "3", "4 passed, 1 failed, 1 skipped"),
        (UNIT, "0", "<testsuite/>", "0", "3 passed, 1 failed"),
        (UNIT, "0", "<testsui", "137", "3 passed, 1 failed"),
    ],
    ids=["passes", "fails", "unit crash", "pytest crash", "no tests", "cut report"],
)
def test_a_failure_or_crash_is_counted(tmp_path, unit, unit_status, e2e, e2e_status, line):
    (tmp_path / "unit").write_text(unit)
    (tmp_path / "e2e.xml").write_text(e2e)
    script = ROOT / "tools/build/count_tests.py"
    command = [sys.executable, script, "unit", unit_status, "e2e.xml", e2e_status]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.stdout == line + "\n"
    assert result.returncode == (0 if " 0 failed" in line else 1)
