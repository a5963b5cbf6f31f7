"""`reprise image import`, and pulls from a registry on loopback."""

import gzip
import json
import socket
import subprocess

import pytest
from tiny_images import (
    OwnStore,
    configuration,
    docker_archive,
    member,
    scenario,
    sha256,
    skopeo_copy,
    symlink,
    tar,
)

LAYERS = [tar(member("old", b"1"), member("grüße", b"2")), tar(member(".wh.old"))]
SETTINGS = {"User": "ada", "WorkingDir": "/work", "Env": ["A=b=c", "PATH=/bin"]}


@pytest.fixture
def own(tmp_path):
    return OwnStore(tmp_path)


@pytest.fixture
def archive(tmp_path):
    return docker_archive(tmp_path / "saved.tar", LAYERS, **SETTINGS)


def imported(own, *arguments):
    return own.json("image", "import", *arguments)["images"]


def test_every_form_of_archive_gives_the_same_image(own, archive, tmp_path):
    (image,) = imported(own, archive)
    assert (image["name"], image["user"], image["workdir"]) == ("tiny:1", "ada", "/work")
    assert image["env"] == {"A": "b=c", "PATH": "/bin"}
    assert {path.name: path.read_text() for path in own.unpack(image).iterdir()} == {"grüße": "2"}

    source = f"docker-archive:{archive}"
    skopeo_copy(source, f"docker-archive:{tmp_path}/skopeo.tar:tiny:1")
    skopeo_copy(source, f"oci-archive:{tmp_path}/gzip.tar:tiny:1")
    skopeo_copy(source, f"oci-archive:{tmp_path}/zstd.tar:tiny:1", "--dest-compress-format=zstd")
    (tmp_path / "whole.tgz").write_bytes(gzip.compress(archive.read_bytes()))
    for form in ("skopeo.tar", "gzip.tar", "zstd.tar", "whole.tgz"):
        own.env["REPRISE_HOME"] = str(tmp_path / f"{form}.store")
        assert imported(own, form) == [image], form


def test_an_index_of_platforms_gives_the_guests_image(own, tmp_path):
    blobs = []

    def describe(content, **fields):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        blobs.append(member(f"blobs/sha256/{sha256(data)}", data))
        return {"digest": f"sha256:{sha256(data)}", "size": len(data), **fields}

    def image_for(architecture):
        layer = tar(member(architecture))
        config = describe(configuration([layer], architecture))
        platform = {"os": "linux", "architecture": architecture}
        return describe({"config": config, "layers": [describe(layer)]}, platform=platform)

    platforms = describe({"manifests": [image_for("arm64"), image_for("amd64")]})
    index = member("index.json", json.dumps({"manifests": [platforms]}).encode())
    (tmp_path / "both.tar").write_bytes(tar(index, *blobs))

    assert "--name" in own("image", "import", "both.tar", status=2).stderr
    (image,) = imported(own, "both.tar", "--name", "both")
    assert [path.name for path in own.unpack(image).iterdir()] == ["amd64"]


def test_an_archive_of_several_images_gives_each_its_names(own, tmp_path):
    one, two = (configuration(LAYERS[:1], User=user) for user in ("one", "two"))
    manifest = [
        {"Config": "one", "RepoTags": ["a:latest", "localhost/b:2"], "Layers": ["1/layer.tar"]},
        {"Config": "two", "RepoTags": ["c:latest"], "Layers": ["2/layer.tar"]},
    ]
    (tmp_path / "several.tar").write_bytes(
        tar(
            member("manifest.json", json.dumps(manifest).encode()),
            member("one", one),
            member("two", two),
            member("1/layer.tar", LAYERS[0]),
            symlink("2/layer.tar", "../1/layer.tar"),
        )
    )
    assert "several images" in own("image", "import", "several.tar", "--name", "x", status=2).stderr
    users = {image["name"]: image["user"] for image in imported(own, "several.tar")}
    assert users == {"a": "one", "b:2": "one", "c": "two"}


def test_a_name_passes_to_another_image_only_by_force(own, archive, tmp_path):
    first = imported(own, archive)
    assert imported(own, archive) == first
    other = docker_archive(tmp_path / "other.tar", LAYERS[:1])
    assert "--force" in own("image", "import", other, status=2).stderr
    assert own.json("image", "list")["images"] == first
    assert imported(own, other, "--force")[0]["root"] != first[0]["root"]

    own("image", "remove", "library/tiny:1")
    assert own.names() == []
    assert "no image tiny:1" in own("image", "remove", "tiny:1", status=2).stderr


def saved(path, layers=LAYERS, **settings):
    return docker_archive(path, layers, **settings).read_bytes()


BAD_ARCHIVES = {
    "Unrecognized archive format": lambda path: b"plain text\n" * 100,
    "neither the manifest.json": lambda path: LAYERS[0],
    "Truncated": lambda path: saved(path)[:3000],
    "not JSON": lambda path: tar(member("manifest.json", b"[" * 100_000)),
    "is missing": lambda path: tar(member("manifest.json", b'[{"Config": "/etc/passwd"}]')),
    "layer 2: its content does not match": lambda path: saved(path).replace(b".wh.old", b".wh.odl"),
    "configuration does not match": lambda path: saved(path, User="ada").replace(b"ada", b"eve"),
    "is for linux/arm64": lambda path: saved(path, architecture="arm64"),
    "'User' is not a string": lambda path: saved(path, User=5),
    "not an image name": lambda path: saved(path, tags=["\x1b[2J"]),
    "only --name": lambda path: saved(path, tags=["reprise/base:latest"]),
    "longer than 255 bytes": lambda path: saved(path, [tar(member("n" * 256))]),
}


@pytest.mark.parametrize("cause", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_with_its_cause(own, tmp_path, cause):
    path = tmp_path / "bad.tar"
    path.write_bytes(BAD_ARCHIVES[cause](path))
    error = own("image", "import", "bad.tar", status=2).stderr
    assert "bad.tar: " in error
    assert cause in error
    assert "\x1b" not in error
    assert own.names() == []


class Registry:
    """Debian's docker-registry, on a free port of the loopback interface."""

    def __init__(self, path):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        storage = {"filesystem": {"rootdirectory": str(path / "registry")}}
        config = {"version": 0.1, "storage": storage, "http": {"addr": self.address}}
        (path / "registry.yml").write_text(json.dumps(config))
        command = ["docker-registry", "serve", path / "registry.yml"]
        self._process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert any("listening on" in line for line in self._process.stderr)

    def push(self, archive, name):
        target = f"{self.address}/{name}"
        skopeo_copy(f"docker-archive:{archive}", f"docker://{target}", "--dest-tls-verify=false")
        return target

    def stop(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def registry(tmp_path):
    server = Registry(tmp_path)
    yield server
    server.stop()


def test_a_scenarios_image_is_pulled_once(own, archive, registry, tmp_path):
    name = registry.push(archive, "team/tiny:1")
    task = scenario(tmp_path / "task", f'docker_image = "{name}"')
    pulled = own.json("image", "build", task)
    assert pulled == imported(own, archive)[0] | {"name": name}

    absent = own("image", "pull", f"{registry.address}/team/tiny:2", status=2)
    assert "neither the store nor the registry" in absent.stderr

    registry.stop()
    assert own.json("image", "build", task) == pulled


def test_a_dockerfiles_base_is_pulled(own, archive, registry, tmp_path):
    name = registry.push(archive, "tiny")
    task = scenario(tmp_path / "task", dockerfile=f"FROM {name}\nCOPY Dockerfile /new\n")
    root = own.unpack(own.json("image", "build", task))
    assert {"grüße", "new"} <= {path.name for path in root.iterdir()}
    assert name in own.names()
