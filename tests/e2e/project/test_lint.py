"""tools/lint."""

import os
import subprocess

from driver import ROOT


def test_lint_fails_if_git_cannot_list_the_files(tmp_path):
    env = os.environ | {"GIT_DIR": str(tmp_path / "absent")}
    run = subprocess.run(
        [ROOT / "tools/lint"], env=env, capture_output=True, text=True, check=False
    )
    assert run.returncode == 1
    assert "nothing was checked" in run.stderr
