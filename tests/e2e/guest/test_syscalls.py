"""What the tracers record and the decoder makes of it, mostly of tests/programs/syscalls."""

import errno
import re
import string

import pytest
from programs import install

LETTERS = (string.ascii_lowercase * 39)[:1000]
FILE_TRANSFERS = ["write", "pread64", "pwrite64", "pwritev", "preadv", "writev", "readv", "read"]
SOCKET_TRANSFERS = ["sendto", "recvfrom", "sendmsg", "recvmsg", "sendmmsg", "recvmmsg"]


def run_program(reprise, name, options=()):
    """Records an episode whose step 2 is the program. Gives the episode and what it printed."""
    built = install(f"syscalls/{name}", "/tmp/program")
    episode = reprise.record(*built, "/tmp/program", options=options)
    step = episode["steps"][-1]
    assert step["exit_code"] == 0, step
    return episode, step["stdout"]


def rows(reprise, episode, query):
    return [tuple(row.values()) for row in reprise.sql(episode, query)]


def calls(reprise, episode, columns, condition):
    query = f"SELECT {columns} FROM syscalls WHERE comm = 'program' AND ({condition})"
    return rows(reprise, episode, query)


@pytest.mark.traced
def test_both_sides_of_fork_vfork_and_clone3(reprise):
    episode, printed = run_program(reprise, "children")
    parent, *children, thread = map(int, printed.split())
    made = list(zip(["fork", "vfork", "clone3", "clone3"], [*children, thread], strict=True))

    assert calls(reprise, episode, "name, result", "name GLOB '*fork' OR name = 'clone3'") == [
        row for name, tid in made for row in [(name, tid), (name, 0)]
    ]
    for number, (name, tid) in enumerate(made, 1):
        pid = parent if tid == thread else tid
        own = calls(reprise, episode, "name, in_child, pid, args, result", f"tid = {tid}")
        assert own[0][:3] == (name, 1, pid)
        assert [row[3] for row in own if row[0] == "umask"] == [f"00{number}"]
        last = ("exit", 0, pid, "0") if tid == thread else ("exit_group", 0, pid, str(number))
        assert own[-1] == (*last, None)

    waits = calls(reprise, episode, "args", "name = 'wait4'")
    assert [re.search(r"WEXITSTATUS\(s\) == (\d)", args)[1] for (args,) in waits] == ["1", "2", "3"]
    (process,), (shared,) = calls(reprise, episode, "args", "name = 'clone3' AND NOT in_child")
    assert process.startswith("{flags=0, exit_signal=SIGCHLD")
    assert "CLONE_THREAD" in shared

    tree = f"""SELECT child.pid, child.executable, child.exit_code FROM processes AS child
               JOIN processes AS parent ON parent.id = child.parent_id
               WHERE parent.pid = {parent}"""
    assert rows(reprise, episode, tree) == [
        (pid, "/tmp/program", number) for number, pid in enumerate(children, 1)
    ]
    reprise.assert_sound(episode)


@pytest.mark.traced
def test_execve_from_a_second_thread(reprise):
    episode, _ = run_program(reprise, "thread_exec")
    assert calls(reprise, episode, "pid = tid, path, result", "name = 'execve'") == [
        (0, "/bin/true", 0)
    ]
    ends = "SELECT comm, pid = tid FROM syscalls WHERE step = 2 AND name = 'exit_group'"
    assert rows(reprise, episode, ends) == [("true", 1)]
    process = "SELECT executable, exit_code FROM processes WHERE comm = 'true'"
    assert rows(reprise, episode, process) == [("/bin/true", 0)]


@pytest.mark.traced
def test_interrupted_and_restarted_calls(reprise):
    episode, _ = run_program(reprise, "interrupted")
    names = "'read', 'rt_sigreturn', 'pause', 'clock_nanosleep', 'restart_syscall'"
    first = "SELECT pid FROM syscalls WHERE name = 'pause'"
    assert calls(
        reprise, episode, "name, errno, data", f"name IN ({names}) AND pid = ({first})"
    ) == [
        ("read", "ERESTARTSYS", None),
        ("rt_sigreturn", None, None),
        ("read", None, "x"),
        ("pause", "ERESTARTNOHAND", None),
        ("rt_sigreturn", "EINTR", None),
        ("clock_nanosleep", "ERESTART_RESTARTBLOCK", None),
        ("restart_syscall", None, None),
    ]


@pytest.mark.traced
def test_a_call_that_returns_in_a_later_step_or_never(reprise):
    episode = reprise.record(
        "mkfifo pipe; head -c 4 0<>pipe >/dev/null & sleep 1000 & sleep 1",
        "sleep 5",
        "printf late > pipe; sleep 1",
    )
    read = """SELECT step, result, data, duration_ns > 5e9 FROM syscalls
              WHERE step = 1 AND name = 'read' AND path = '/root/pipe'"""
    assert rows(reprise, episode, read) == [(1, 4, "late", 1)]
    sleep = "SELECT step, result, duration_ns FROM syscalls WHERE args LIKE '%tv_sec=1000,%'"
    assert rows(reprise, episode, sleep) == [(1, None, None)]


@pytest.mark.traced
def test_unknown_numbers(reprise):
    episode, _ = run_program(reprise, "unknown_numbers")
    assert calls(reprise, episode, "name, number, args, result", "family IS NULL") == [
        ("syscall_0x190", 400, "0x1, 0x2, 0x3, 0x4, 0x5, 0x6", -errno.ENOSYS),
        ("syscall_0x186a0", 100000, "0, 0, 0, 0, 0, 0", -errno.ENOSYS),
        ("syscall_0xffffffff", -1, "0, 0, 0, 0, 0, 0", -errno.ENOSYS),
    ]


@pytest.mark.traced
def test_32_bit_calls_through_int_0x80(reprise):
    episode, printed = run_program(reprise, "int80")
    assert printed == "hello"
    assert calls(reprise, episode, "name, number, result, path, data", "abi = 'i386'") == [
        ("mkdir", 39, 0, "/root/made", None),
        ("rmdir", 40, -errno.ENOENT, "/root/absent", None),
        ("write", 4, 5, None, "hello"),
    ]


@pytest.mark.traced
def test_32_bit_calls_through_the_vdso(reprise):
    episode, printed = run_program(reprise, "vdso32")
    assert printed == "done\n"
    listing = reprise("show", episode["trace"], "--syscalls", "--process", "program").stdout
    lines = re.findall(r"\[i386\] (.*)", re.sub(r"(?<== )0xf\w{7}|(?<=socket:\[)\d+", "N", listing))
    assert lines == [
        'open("file", O_RDWR|O_CREAT|O_LARGEFILE, 0600) = 3</root/file>',
        'writev(3</root/file>, "abcde", 2) = 5',
        'pwrite64(3</root/file>, "f", 1, 4294967298) = 1',
        "mmap2(NULL, 4096, PROT_READ, MAP_PRIVATE, 3</root/file>, 0x7) = N",
        "mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = N",
        "socketcall(socketpair(AF_UNIX, SOCK_STREAM, 0, [4, 5])) = 0",
        'socketcall(sendmsg(4<socket:[N]>, {msg_name=NULL, msg_iov="abcde"}, 0)) = 5',
        'socketcall(recv(5<socket:[N]>, "abcde", 8, 0)) = 5',
        'execve("/bin/echo", ["echo", "done"], NULL) = 0',
    ]
    reprise.assert_sound(episode)


@pytest.mark.traced
def test_arguments_on_pages_that_are_not_yet_resident(reprise):
    episode, printed = run_program(reprise, "untouched_pages")
    assert printed == "written first second\n"
    assert calls(reprise, episode, "name, path, data", "name IN ('mkdir', 'chdir', 'write')") == [
        ("mkdir", "/root/folder", None),
        ("chdir", "/root/folder", None),
        ("write", None, "written "),
    ]
    missing, echo = calls(reprise, episode, "path, args", "name = 'execve'")
    assert missing[0] == "/bin/missing"
    assert echo[0] == "/bin/echo"
    assert echo[1].startswith('"../../bin/echo", ["echo", "first", "second"], ')
    process = "SELECT executable, command FROM processes WHERE comm = 'echo'"
    assert rows(reprise, episode, process) == [("/bin/echo", "echo first second")]


def assert_transfers(reprise, episode, size):
    found = calls(reprise, episode, "name, data, data_truncated, path, address", "data NOT NULL")
    data = (LETTERS[:size], size < len(LETTERS))
    assert found == [
        *((name, *data, "/root/file", None) for name in FILE_TRANSFERS),
        *((name, *data, None, "127.0.0.1:4000") for name in SOCKET_TRANSFERS),
    ]


@pytest.mark.parametrize(("io", "size"), [("head", 256), ("full", 1000)])
@pytest.mark.traced
def test_the_data_of_each_kind_of_read_and_write(reprise, io, size):
    episode, _ = run_program(reprise, "transfers", options=["--io", io])
    assert_transfers(reprise, episode, size)


def test_a_replay_records_the_data_that_the_first_run_left_out(reprise):
    head, _ = run_program(reprise, "transfers")
    full = {"trace": reprise.new_path()}
    reprise("replay", head["trace"], "--io", "full", "-o", full["trace"])
    assert_transfers(reprise, full, 1000)
    for query in [
        "SELECT step, state_digest FROM steps",
        "SELECT seq, guest_ns, tid, name, result, path FROM syscalls",
    ]:
        assert reprise.sql(full, query) == reprise.sql(head, query)


@pytest.mark.traced
def test_paths_are_absolute_and_symlinks_are_not_followed(reprise):
    episode = reprise.record(
        """mkdir -p tree/inner && cd tree && echo x > inner/../$'a\\nb' && ln -s inner link &&
           echo y > link/c && mv link/c ./d && cd / && rm -r root/tree/"""
    )
    changes = """SELECT name, path, path2, result_name FROM syscalls WHERE result >= 0
                 AND (args LIKE '%O_CREAT%' OR name GLOB '*link*at' OR name GLOB 'rename*')
                 AND path GLOB '/root/*'"""
    found = rows(reprise, episode, changes)
    assert found[:4] == [
        ("openat", "/root/tree/a\nb", None, "/root/tree/a\nb"),
        ("symlinkat", "/root/tree/link", None, None),
        ("openat", "/root/tree/link/c", None, "/root/tree/inner/c"),
        ("renameat2", "/root/tree/link/c", "/root/tree/d", None),
    ]
    assert sorted(row[1] for row in found[4:]) == [
        "/root/tree" + rest for rest in ["", "/a\nb", "/d", "/inner", "/link"]
    ]


def test_the_process_tree(reprise):
    episode = reprise.record("sh -c 'sleep 5; exit 7' &", "sleep 10; env false; true")
    tree = """SELECT parent.comm, child.executable, child.command, child.step, child.end_step,
                     child.exit_code
              FROM processes AS child JOIN processes AS parent ON parent.id = child.parent_id
              WHERE child.comm IN ('sh', 'sleep', 'false') ORDER BY child.id"""
    found = rows(reprise, episode, tree)
    assert [found[0][:2], found[0][3:]] == [("bash", "/usr/bin/sh"), (1, 2, 7)]
    assert found[1][:3] + found[1][4:] == ("sh", "/usr/bin/sleep", "sleep 5", 2, 0)
    assert found[2:] == [
        ("bash", "/usr/bin/sleep", "sleep 10", 2, 2, 0),
        ("bash", "/usr/bin/false", "false", 2, 2, 1),
    ]


@pytest.mark.traced
def test_the_calls_of_the_set_up_and_the_verifier(reprise):
    files = {
        "instruction.md": "Leave a mark.",
        "task.toml": "",
        "setup/setup.sh": "mkdir /tmp/mark-setup",
        "tests/test.sh": "mkdir /tmp/mark-verifier; echo 1 > /logs/verifier/reward.txt",
    }
    for name, text in files.items():
        path = reprise.folder / "task" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    episode = reprise.run(reprise.script("mkdir /tmp/mark-action"), "task")
    marks = """SELECT kind, s.path FROM syscalls AS s JOIN steps USING (step)
               WHERE name = 'mkdir' AND s.path GLOB '/tmp/mark-*' ORDER BY seq"""
    assert rows(reprise, episode, marks) == [
        (kind, f"/tmp/mark-{kind}") for kind in ["setup", "action", "verifier"]
    ]
