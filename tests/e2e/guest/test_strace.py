"""The probe, outside the guest, against strace inside it. Both watch the same run."""

import collections
import re
import shlex

import pytest

WORKLOADS = {
    "pipeline": "mkdir d; seq 300 | sort -r | tee d/a | head -n 2; mv d/a d/b; ls d no; rm -r d",
    "python": """python3 -c '
import os, socket, threading
server = socket.create_server(("127.0.0.1", 4000))
thread = threading.Thread(target=lambda: server.accept()[0].sendall(b"hi"))
thread.start()
client = socket.socket()
client.connect(("127.0.0.1", 4000))
assert client.recv(2) == b"hi"
thread.join()
os.system("kill -TERM $$")'""",
    "gcc": "echo 'int main(void) { return 0; }' > a.c; gcc a.c; ./a.out",
}

# Calls whose arguments the decoder writes exactly as strace does.
WRITTEN_ALIKE = {
    *("openat", "access", "mkdir", "unlink", "unlinkat", "renameat2", "readlink", "getcwd"),
    *("chmod", "umask", "close", "lseek", "pipe2", "dup2", "connect", "bind", "listen"),
    *("kill", "wait4", "exit_group", "mmap", "mprotect", "munmap", "brk"),
}

LINE = re.compile(r"(?P<name>\w+)\((?P<args>.*)\) += (?P<result>\S+)(?: (?P<errno>E[A-Z_]+))?")


def outcome_in_strace(line):
    if line["errno"]:
        return line["errno"]
    if line["result"] == "?":
        return None
    return int(re.sub("^0(?=[0-7])", "0o", line["result"]), 0)


def outcome_in_trace(call):
    return call["errno"] or call["result"]


def without_names(args):
    """3</etc/passwd> becomes 3."""
    return re.sub(r"(\d|AT_FDCWD)<[^>]*>", r"\1", args)


def record_under_strace(reprise, command):
    """Gives strace's calls and the trace's, each by thread."""
    episode = reprise.record(
        f"strace -ff -qq -s 200 -e signal=none -o /tmp/strace sh -c {shlex.quote(command)}",
        "cd /tmp && grep -H '' strace.*",
    )
    traced, report = episode["steps"]
    assert traced["exit_code"] == 0, traced
    assert not report["truncated"]

    theirs = collections.defaultdict(list)
    for tid, line in re.findall(r"^strace\.(\d+):(.*)", report["stdout"], re.MULTILINE):
        theirs[int(tid)].append(LINE.match(line))
    ours = collections.defaultdict(list)
    # strace sees neither its own calls nor the child's side of a fork.
    query = """SELECT tid, name, args, result, errno FROM syscalls
               WHERE step = 1 AND NOT in_child
                 AND tid <> (SELECT tid FROM syscalls WHERE step = 1 LIMIT 1)
                 AND (comm <> 'strace' OR name = 'execve')"""
    for call in reprise.sql(episode, query):
        ours[call["tid"]].append(call)
    return theirs, ours


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.slow
def test_each_thread_has_the_calls_that_strace_saw(reprise, workload):
    theirs, ours = record_under_strace(reprise, WORKLOADS[workload])
    assert len(theirs) >= 3
    assert ours.keys() == theirs.keys()
    for tid, lines in theirs.items():
        assert [(call["name"], outcome_in_trace(call)) for call in ours[tid]] == [
            (line["name"], outcome_in_strace(line)) for line in lines
        ]
        for call, line in zip(ours[tid], lines, strict=True):
            if call["name"] in WRITTEN_ALIKE:
                assert without_names(call["args"]) == line["args"], line
