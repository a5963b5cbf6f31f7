"""The files that each step created, changed or deleted."""

from programs import install


def changes_of(step):
    return {(change["change"], change["path"]) for change in step["changes"]}


def test_changes_however_they_were_written(reprise):
    ways = ["mmap", "sendfile", "copy_file_range", "io_uring"]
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
    assert content["stdout"] == "mmap" + "root" + "4567" + "ring" + "2123"
    expected = [{("changed", f"/root/{name}")} for name in [*ways, "lasting"]]
    assert [changes_of(step) for step in steps] == [*expected, set(), expected[-1]]
    reprise.assert_replays(episode)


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


def test_folders_past_the_depth_limit_are_owned_up_to(reprise):
    (step,) = reprise.record("mkdir -p $(printf 'd/%.0s' {1..300})")["steps"]
    assert step["changes_truncated"] and len(step["changes"]) == 256
