"""`reprise cp`. tests/unit/inspect has the bundles that no sound daemon sends."""

import os
import stat

import pytest
from driver import Reprise
from scenario_folder import write_scenario

MAKE = r"""
mkdir -p out/deep/empty && cd out
echo first >note; printf '\xff\0' >$'deep/odd\n\xe9'; seq 200000 >long
cp /bin/true tool; chmod 6755 tool; touch -d @1500000000 note
ln -s ../note deep/near; ln -s /etc/passwd far; ln -s ../../elsewhere deep/up; mkfifo pipe
truncate -s 300M /root/huge
"""
# Nothing of the image is left to help.
SPOIL = "echo second >out/note; rm /usr/bin/{tar,cat,cp,dash,bash}"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return Reprise(tmp_path_factory.mktemp("cp")).record(MAKE, SPOIL)["trace"]


def test_a_folder_comes_out_as_it_was_after_that_step(reprise, trace):
    report = reprise.json("cp", trace, "--at", 1, "out", "copy")
    copy = reprise.folder / "copy"
    assert (copy / "note").read_text() == "first\n"
    assert (copy / "note").stat().st_mtime == 1500000000
    assert (copy / "long").read_text().split() == [str(n + 1) for n in range(200000)]
    assert (copy / os.fsdecode(b"deep/odd\n\xe9")).read_bytes() == b"\xff\0"
    assert (copy / "deep/empty").is_dir()
    assert os.readlink(copy / "deep/near") == "../note"
    assert (copy / "tool").stat().st_mode & (stat.S_IXUSR | 0o7000) == stat.S_IXUSR

    (copied,) = report["copied"]
    skipped = [entry["path"] for entry in copied["skipped"]]
    assert skipped == ["/root/out/deep/up", "/root/out/far", "/root/out/pipe"]
    assert not any(os.path.lexists(copy / name) for name in ("deep/up", "far", "pipe"))
    assert copied["files"] == 5


def test_several_paths_go_into_a_folder_without_any_program_of_the_image(reprise, trace):
    reprise("cp", trace, "out/deep/near", "/proc/version", "/root/out/deep/", ".")
    assert (reprise.folder / "near").read_text() == "second\n"
    assert (reprise.folder / "version").read_text().startswith("Linux version")
    assert (reprise.folder / "deep/empty").is_dir()


def test_a_name_that_ends_in_a_slash_is_only_for_a_folder(reprise, trace):
    (reprise.folder / "mine").write_text("mine")
    assert "no such folder" in reprise("cp", trace, "out/note", "mine/", "--force", status=2).stderr
    assert (reprise.folder / "mine").read_text() == "mine"
    reprise("cp", trace, "out/deep", "new/")
    assert (reprise.folder / "new/empty").is_dir()


def test_nothing_is_replaced_unasked(reprise, trace):
    (reprise.folder / "note").write_text("mine")
    refused = reprise("cp", trace, "out/long", "out/note", ".", status=2)
    assert "note exists; --force" in refused.stderr
    assert [path.name for path in reprise.folder.iterdir()] == ["note"]
    assert (reprise.folder / "note").read_text() == "mine"
    reprise("cp", trace, "out/note", ".", "--force")
    assert (reprise.folder / "note").read_text() == "second\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["huge", "x"], "more than 256 MiB"),
        (["out/note", "x", "--at", 0], "No such file"),
        (["out/pipe", "x"], "fifo"),
        (["out/note", "out/long", "x"], "not a folder"),
        (["out/note", "/tmp/note", "."], "same name"),
        (["out/note", "no/x"], "no such folder"),
        (["out/note", "./new/"], "into ./new/: there is no such folder"),
        (["out/note"], "destination"),
    ],
)
def test_what_cannot_be_copied_is_refused(reprise, trace, arguments, cause):
    assert cause in reprise("cp", trace, *arguments, status=2).stderr
    assert not list(reprise.folder.iterdir())


def test_the_verifiers_step_has_its_logs(reprise):
    episode = reprise.run("noop", write_scenario(reprise))
    reprise("cp", episode["trace"], "--at", 1, "/logs/verifier/.", "logs")
    assert (reprise.folder / "logs/reward.txt").read_text() == "1\n"
