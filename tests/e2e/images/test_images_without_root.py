"""An installed `reprise`, used by an ordinary user who starts with nothing."""

import signal
import subprocess

import pytest
from driver import ROOT
from ordinary_user import OrdinaryUser
from stopped_build import assert_build_stops_cleanly
from tiny_images import busybox_layer, docker_archive, scenario

DOCKERFILE = """FROM reprise/tiny
RUN mkdir -m 700 /private && echo built > /private/note && chown -R 1234:99 /private
"""


def import_tiny(user):
    archive = docker_archive(user.folder / "tiny.tar", [busybox_layer()])
    user("image", "import", archive, "--name", "reprise/tiny")


def build_tiny(user, status):
    import_tiny(user)
    task = scenario(user.folder / "task", dockerfile=DOCKERFILE)
    return user("image", "build", task, "--name", "built", status=status)


def describe(user, name, path):
    """What erofs-utils says of a path in an image."""
    (root,) = (i["root"] for i in user.json("image", "list")["images"] if i["name"] == name)
    command = ["dump.erofs", f"--path={path}", user.store / "blobs" / root]
    return " ".join(subprocess.check_output(command, text=True).split())


@pytest.mark.long
def test_a_user_without_a_range_of_ids_records_and_replays(place, installed):
    user = OrdinaryUser(place, installed, has_id_range=False)
    episode = user.run("oracle", user.copy_in(ROOT / "scenarios/fix-failing-test"))
    assert episode["outcome"] == "passed"
    user.assert_replays(episode)
    assert "Uid: 0 Gid: 42 Access: 0640" in describe(user, "reprise/base", "/etc/shadow")


@pytest.mark.long
def test_a_user_with_a_range_of_ids_builds_the_base_image(user_with_range):
    user_with_range("image", "pull", "reprise/base")
    assert "Uid: 0 Gid: 42 Access: 0640" in describe(user_with_range, "reprise/base", "/etc/shadow")


def test_a_user_with_a_range_of_ids_builds_a_dockerfile(user_with_range):
    user = user_with_range
    build_tiny(user, status=0)
    assert "Uid: 1234 Gid: 99 Access: 0700" in describe(user, "built", "/private")
    assert list(user.folder.glob(".*/**/containers")) == []
    assert [path.name for path in (user.store / "scratch").iterdir()] == [".lock"]


def test_a_users_killed_build_leaves_nothing(user_with_range):
    import_tiny(user_with_range)
    assert_build_stops_cleanly(user_with_range, signal.SIGKILL)


def test_a_user_without_a_range_of_ids_is_told_why_a_dockerfile_needs_one(place, installed):
    user = OrdinaryUser(place, installed, has_id_range=False)
    if user.has_id_range():
        pytest.skip("the user who runs the tests has a range of ids")
    assert "/etc/subuid" in build_tiny(user, status=3).stderr
