"""Fixtures that drive the built `reprise` as a user would."""

import os
from pathlib import Path

import pytest
from driver import Reprise


@pytest.fixture
def reprise(tmp_path):
    return Reprise(tmp_path)


@pytest.fixture
def corpus():
    if not os.environ.get("REPRISE_CORPUS"):
        pytest.skip("REPRISE_CORPUS is not set")
    return Path(os.environ["REPRISE_CORPUS"])
