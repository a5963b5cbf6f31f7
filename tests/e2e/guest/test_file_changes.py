"""The files that each step created, changed or deleted."""

import pytest
from programs import install


def changes_of(step):
    return {(change["change"], change["path"]) for change in step["changes"]}


@pytest.mark.conformance
def test_changes_however_they_were_written(reprise, backend):
    ways = {"mmap": "mmap", "sendfile": "root", "copy_file_range": "4567"}
    if backend != "container":  # podman's seccomp filter denies it
        ways["io_uring"] = "ring"
    episode = reprise.record(
        *install("write_unseen"),
        "echo 0123456789 | tee " + " ".join(ways) + " lasting",
        *(f"write_unseen {way} {way}" for way in ways),
        "write_unseen lasting lasting & sleep 0.1",
        "true",
        "pkill -USR1 write_unseen; sleep 0.1",
        "head -qc4 " + " ".join(ways) + " lasting",
        options=["--gap", 0],
    )
    *steps, content = episode["steps"][2:]
    assert content["stdout"] == "".join(ways.values()) + "2123"
    expected = [{("changed", f"/root/{name}")} for name in [*ways, "lasting"]]
    assert [changes_of(step) for step in steps] == [*expected, set(), expected[-1]]
    reprise.assert_sound(episode)


@pytest.mark.conformance
def test_changes_against_the_image(reprise):
    expected = {
        "cat /etc/passwd; exec 3<>/etc/group": set(),
        "chmod 600 /etc/issue": {("changed", "/etc/issue")},
        "cd /etc; cp -p shells /dev/shm; printf X 1<>shells; touch -r /dev/shm/shells shells": {
            ("changed", "/etc/shells")
        },
        "mv /etc/issue.net /tmp": {("deleted", "/etc/issue.net"), ("created", "/tmp/issue.net")},
        "touch brief; rm brief": set(),
        "rm -r /root; mkdir -m700 /root; touch /root/.bashrc": {
            ("deleted", "/root/.profile"),
            ("changed", "/root/.bashrc"),
        },
        "rm .bashrc; mkdir .bashrc": {("deleted", "/root/.bashrc"), ("created", "/root/.bashrc")},
        "mkdir -p a/b; ln -s /etc a/b/link": {
            ("created", f"/root/{p}") for p in ("a", "a/b", "a/b/link")
        },
        "rm -r a": {("deleted", f"/root/{p}") for p in ("a", "a/b", "a/b/link")},
    }
    episode = reprise.record(*expected)
    assert dict(zip(expected, map(changes_of, episode["steps"]), strict=True)) == expected
    query = "SELECT type, change FROM file_changes WHERE path = '/root/a/b/link' ORDER BY step"
    assert reprise.sql(episode, query) == [
        {"type": "symlink", "change": "created"},
        {"type": "symlink", "change": "deleted"},
    ]


@pytest.mark.conformance
def test_folders_past_the_depth_limit_are_owned_up_to(reprise):
    step, later = reprise.record("mkdir -p $(printf 'd/%.0s' {1..300})", "true")["steps"]
    assert step["changes_truncated"] and len(step["changes"]) == 256
    assert later["changes_truncated"] and not later["changes"]


def test_a_step_that_writes_nothing_does_not_pay_for_the_files_there_are(reprise):
    idle = ["true"] * 3
    episode = reprise.record(*idle, "touch {1..2000}", *idle, "rm 7", options=["--gap", 0])
    rows = reprise.sql(episode, "SELECT started_ns FROM steps WHERE step > 0")
    starts = [row["started_ns"] for row in rows]
    assert starts[6] - starts[5] < 1.5 * (starts[2] - starts[1])
    assert changes_of(episode["steps"][-1]) == {("deleted", "/root/7")}


@pytest.mark.conformance
def test_a_change_has_an_owner_and_a_hash_of_the_content(reprise):
    episode = reprise.record(
        "seq 30000 | tee a b | tr 5 6 > c; printf abc > text; ln -s abc link; chown 7:8 text"
    )
    files = {change["path"]: change for change in episode["steps"][0]["changes"]}
    a, b, c, text, link = (files[f"/root/{name}"] for name in ["a", "b", "c", "text", "link"])
    assert a["content_hash"] == b["content_hash"] != c["content_hash"]
    assert text["content_hash"] == link["content_hash"] == "44bc2cf5ad770999"  # XXH64 of "abc"
    assert (text["uid"], text["gid"]) == (7, 8)
