"""Dockerfiles, built by buildah."""

import os
import signal

import pytest
from stopped_build import assert_build_stops_cleanly
from tiny_images import OwnStore, busybox_layer, member, scenario, tar


@pytest.fixture
def own(tmp_path):
    store = OwnStore(tmp_path)
    store.add("reprise/tiny", busybox_layer())
    return store


def test_a_build_is_cached_by_its_files_and_its_base(own, tmp_path):
    task = scenario(tmp_path / "task", dockerfile="FROM reprise/tiny\nCOPY note /\n")
    note = task / "environment/note"
    note.write_text("one")

    def builds():
        return "building" in own("image", "build", task).stderr

    assert builds()
    os.utime(note, (0, 0))
    task = task.rename(tmp_path / "moved")
    assert not builds()

    note = task / "environment/note"
    note.write_text("two")
    assert builds()
    note.chmod(0o700)
    assert builds()
    own.add("reprise/tiny", busybox_layer(), tar(member("added", b"three")))
    assert builds()

    root = own.unpack(own.json("image", "build", task))
    assert (root / "note").read_text() + (root / "added").read_text() == "twothree"
    assert list(own.home.iterdir()) == []
    assert [path.name for path in (own.store / "scratch").iterdir()] == [".lock"]


def test_stages_arguments_and_other_images_in_a_dockerfile_saved_on_windows(own, tmp_path):
    own.add("reprise/data:1", tar(member("data", b"copied")))
    dockerfile = """\ufeffARG BASE=reprise/tiny
        from ${BASE}:latest AS first
        SHELL ["/bin/env", "WORD=built", "/bin/sh", "-c"]
        RUN echo -n $WORD \\
            > /made
        FROM $BASE
        COPY --from=first /made /
        COPY --from=reprise/data:1 /data /
        RUN rm /etc/group
        ENV COLOUR=blue
        WORKDIR /app
        USER 7:8
    """
    (tmp_path / "my context").mkdir()
    (tmp_path / "my context/Dockerfile").write_text(dockerfile, newline="\r\n")

    image = own.json("image", "build", "my context", "--name", "mine")
    assert (image["user"], image["workdir"], image["env"]["COLOUR"]) == ("7:8", "/app", "blue")
    root = own.unpack(image)
    assert [(root / name).read_text() for name in ("made", "data")] == ["built", "copied"]
    assert not (root / "etc/group").exists()
    assert "mine" in own.names()


@pytest.mark.parametrize(
    ("dockerfile", "cause"),
    [
        ("FROM reprise/tiny\nRUN echo out of $((6 * 7)) cheeses; false\n", "out of 42 cheeses"),
        ("# first\nFROM reprise/absent\n", "Dockerfile:2: the store has no image reprise/absent"),
        ("FROM Tiny\n", "Dockerfile:1: 'Tiny' is no image name"),
    ],
)
def test_a_failed_build_names_the_file_and_the_cause(own, tmp_path, dockerfile, cause):
    error = own("image", "build", scenario(tmp_path / "t", dockerfile=dockerfile), status=2).stderr
    assert "environment/Dockerfile:" in error
    assert cause in error
    assert own.names() == ["reprise/tiny"]


def test_a_build_ends_at_its_timeout(own, tmp_path):
    task = scenario(tmp_path / "t", "build_timeout_sec = 2", "FROM reprise/tiny\nRUN sleep 9999\n")
    assert "over 2 s, its build_timeout_sec" in own("image", "build", task, status=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_leaves_no_process_mount_or_file(own, tmp_path, stop):
    assert_build_stops_cleanly(own, stop)


@pytest.mark.parametrize(
    ("entrypoint", "noted"), [(["/start"], True), ([""], False), (None, False)]
)
def test_an_entrypoint_is_noted_when_its_image_is_used(own, tmp_path, entrypoint, noted):
    own.add("reprise/served", busybox_layer(), Entrypoint=entrypoint)
    task = scenario(tmp_path / "t", 'docker_image = "reprise/served"')
    notes = own("image", "build", task).stderr
    assert ("the ENTRYPOINT of reprise/served is not run" in notes) == noted


@pytest.mark.parametrize(("tool", "base"), [("buildah", "reprise/tiny"), ("skopeo", "localhost/a")])
def test_the_image_tools_get_no_api_key(own, tmp_path, tool, base):
    (stand_in := tmp_path / tool).write_text(f"#!/bin/sh\nenv >{tmp_path}/seen; exit 1\n")
    stand_in.chmod(0o755)
    own.env["PATH"] = f"{tmp_path}:{own.env['PATH']}"
    own.env |= {"OPENAI_API_KEY": "one", "ANTHROPIC_API_KEY": "two"}
    own("image", "build", scenario(tmp_path / "t", dockerfile=f"FROM {base}\n"), status=3)
    seen = {line.partition("=")[0] for line in (tmp_path / "seen").read_text().splitlines()}
    assert "PATH" in seen and not seen & {"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}
