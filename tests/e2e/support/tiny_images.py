"""Small images made from the host's busybox, and a store of one test's own to keep them in."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from driver import Reprise

MTIME = 1_700_000_000

# Each new image needs a boot, and a small machine's is the quickest.
SMALL = ("--memory", "64M", "--disk", "64M")


def member(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    defaults = {"size": len(content), "mode": 0o755, "mtime": MTIME}
    for field, value in (defaults | fields).items():
        setattr(info, field, value)
    return info, content


def folder(name, **fields):
    return member(name, type=tarfile.DIRTYPE, **fields)


def symlink(name, target):
    return member(name, type=tarfile.SYMTYPE, linkname=target)


def tar(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for info, content in members:
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def busybox_layer():
    applets = subprocess.check_output(["/bin/busybox", "--list"], text=True).split()
    return tar(
        folder("bin"),
        folder("etc"),
        member("bin/busybox", Path("/bin/busybox").read_bytes()),
        *(symlink(f"bin/{applet}", "busybox") for applet in applets if applet != "busybox"),
        member("etc/passwd", b"root:x:0:0::/root:/bin/sh\nada:x:1234:99::/work:/bin/sh\n"),
        member("etc/group", b"root:x:0:\nstaff:x:99:\n"),
    )


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def configuration(layers, architecture="amd64", **settings):
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{sha256(layer)}" for layer in layers]}
    fields = {"os": "linux", "architecture": architecture, "rootfs": rootfs, "config": settings}
    return json.dumps(fields).encode()


def docker_archive(path, layers, tags=("tiny:1",), **settings):
    """Writes an archive in the form of `docker save`."""
    config = configuration(layers, **settings)
    names = [f"{index}/layer.tar" for index in range(len(layers))]
    manifest = [{"Config": f"{sha256(config)}.json", "RepoTags": tags, "Layers": names}]
    path.write_bytes(
        tar(
            *map(member, names, layers),
            member(manifest[0]["Config"], config),
            member("manifest.json", json.dumps(manifest).encode()),
        )
    )
    return path


def skopeo_copy(source, target, *options):
    subprocess.run(["skopeo", "copy", "--quiet", *options, source, target], check=True)


def scenario(path, settings="", dockerfile=None):
    (path / "environment").mkdir(parents=True)
    (path / "instruction.md").write_text("Look around.\n")
    (path / "task.toml").write_text(f"[environment]\n{settings}\n")
    if dockerfile:
        (path / "environment/Dockerfile").write_text(dockerfile)
    return path


def default_store():
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return Path(os.environ.get("REPRISE_HOME") or data / "reprise")


class OwnStore(Reprise):
    """`reprise` with an empty store and an empty home."""

    def __init__(self, path):
        super().__init__(path)
        self.store = path / "store"
        self.home = path / "home"
        self.home.mkdir()
        self.env = {key: value for key, value in self.env.items() if not key.startswith("XDG_")}
        self.env |= {"REPRISE_HOME": str(self.store), "HOME": str(self.home)}

    def seed(self):
        """Takes the kernel and the images from the default store, but no boot snapshot."""
        Reprise(self.folder)("image", "build")
        (self.store / "blobs").mkdir(parents=True, exist_ok=True)
        for blob in (default_store() / "blobs").iterdir():
            (self.store / "blobs" / blob.name).symlink_to(blob)
        for group in ("references/kernels", "references/images"):
            shutil.copytree(default_store() / group, self.store / group)

    def add(self, name, *layers, **settings):
        archive = docker_archive(self.new_path(".tar"), layers, **settings)
        return self.json("image", "import", archive, "--name", name, "--force")["images"][0]

    def names(self):
        return [image["name"] for image in self.json("image", "list")["images"]]

    def unpack(self, image):
        """The image's files, as erofs-utils reads them."""
        root = self.new_path(".root")
        blob = self.store / "blobs" / image["root"]
        subprocess.run(["fsck.erofs", f"--extract={root}", blob], check=True)
        return root
