"""The build's check that a layer includes only what is below it."""

import subprocess
import sys

from driver import ROOT


def test_each_include_that_leads_up_or_sideways_is_named(tmp_path):
    allowed = {
        "harness/store/images/a.cpp": "harness/host/process.h",
        "harness/store/b.h": "harness/store/images/a.h",
        "scoring/report/a.cpp": "recorder/trace/reader.h",
        "replay/a.cpp": "scoring/scores.h",
    }
    refused = {
        "recorder/codec/a.h": "recorder/model/step.h",
        "harness/guest/a.cpp": "harness/host/process.h",
        "harness/unlisted/a.cpp": "recorder/system/errors.h",
        "scoring/b.cpp": "harness/host/json.h",
        "harness/batch/a.cpp": "scoring/scores.h",
        "replay/query/b.cpp": "tools/cli/terminal.h",
    }
    for name, header in (allowed | refused).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')

    command = [sys.executable, ROOT / "tools/build/check_includes.py", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 1
    assert {line.split()[0] for line in run.stderr.splitlines()} == set(refused)
