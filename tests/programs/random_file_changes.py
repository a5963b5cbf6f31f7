"""Usage: random_file_changes.py SEED COUNT FOLDER...

Does COUNT random things to the files under the folders, and then prints what is there as JSON.
"""

import contextlib
import json
import mmap
import os
import random
import shutil
import stat
import sys
import zlib

seed, count, *roots = sys.argv[1:]
choose = random.Random(seed).choice


def all_paths():
    return sorted(
        f"{folder}/{name}"
        for root in roots
        for folder, folders, files in os.walk(root)
        for name in folders + files
    )


def append(path):
    with open(path, "ab") as file:
        file.write(b"x")


def store_through_mapping(path):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[0] ^= 1


def write_through_brief_link(path, link):
    os.link(path, link)
    append(link)
    os.unlink(link)


def replace_folder(path):
    """The new one is opaque, and may get the inode of the old."""
    names = sorted(os.listdir(path))
    shutil.rmtree(path)
    os.mkdir(path)
    append(f"{path}/{choose([*names, 'a'])}")


def move_there_and_back(folder, elsewhere):
    os.rename(folder, elsewhere)
    append(f"{elsewhere}/a")
    os.rename(elsewhere, folder)


def do_something():
    paths = all_paths()
    folders = [path for path in paths if os.path.isdir(path)]
    folder = choose(folders or roots)
    new = f"{choose(folders + roots)}/{choose('abcde')}"
    # The few files that were made here have short names, and are chosen as often as the image's.
    old = choose(choose([paths, [path for path in paths if path[-2] == "/"]]) or [new])
    operations = [
        lambda: append(new),
        lambda: append(old),
        lambda: open(old, "r+b").close(),
        lambda: store_through_mapping(old),
        lambda: os.truncate(old, choose(range(3))),
        lambda: os.chmod(old, choose([0o700, 0o755])),
        lambda: os.lchown(old, choose(range(2)), choose(range(2))),
        lambda: os.setxattr(old, "user.mark", b"x"),
        lambda: os.utime(old, (1, 1)),
        lambda: os.link(old, new),
        lambda: write_through_brief_link(old, new),
        lambda: os.symlink("nowhere/at/all", new),
        lambda: os.mkdir(new),
        lambda: os.makedirs(f"{new}/a/b"),
        lambda: os.unlink(old),
        lambda: os.rename(old, new),
        lambda: os.rename(new, old),
        lambda: os.rename(folder, new),
        lambda: move_there_and_back(folder, new),
        lambda: choose([replace_folder, shutil.rmtree])(folder),
    ]
    with contextlib.suppress(OSError, ValueError):  # many do not fit the file that was chosen
        choose(operations)()


def describe(path):
    status = os.lstat(path)
    shown = [status.st_mode, status.st_uid, status.st_gid]
    if stat.S_ISDIR(status.st_mode):
        return {"shown": shown, "identity": None}
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            shown.append(zlib.crc32(file.read()))
    shown += [status.st_size, status.st_mtime_ns]
    return {"shown": shown, "identity": [status.st_ino, status.st_ctime_ns]}


for _ in range(int(count)):
    do_something()
print(json.dumps({path: describe(path) for path in roots + all_paths()}))
