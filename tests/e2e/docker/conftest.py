"""The running Docker engine, registries on loopback, and a tiny image."""

import os
import shutil
import socket
import subprocess
import tarfile

import pytest

from tests.e2e.docker.faulty_registry import FaultyRegistry
from tests.support import REPOSITORY, docker, missing


@pytest.fixture(scope="session", autouse=True)
def engine():
    if (
        not shutil.which("docker")
        or subprocess.run(["docker", "info"], capture_output=True, check=False).returncode
    ):
        missing("no Docker engine answers")


def forget_images(repositories):
    for image in set(docker("images", "--all", "--quiet", repositories).split()):
        docker("rmi", "--force", image)


@pytest.fixture
def new_registry():
    servers = []

    def start():
        servers.append(FaultyRegistry())
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
        forget_images(f"{server.address}/*/*")


@pytest.fixture
def registry(new_registry):
    return new_registry()


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def real_registry(free_port):
    if not (shutil.which("docker-registry") or shutil.which("registry")):
        missing("docker-registry is not installed")
    script = REPOSITORY / "utilities/registry.sh"
    subprocess.run([script, "start", str(free_port)], check=True)
    yield f"127.0.0.1:{free_port}"
    subprocess.run([script, "stop", str(free_port)], check=True)
    forget_images(f"127.0.0.1:{free_port}/*")


@pytest.fixture(scope="session")
def tiny_image(tmp_path_factory):
    """busybox and bash."""
    busybox, bash = shutil.which("busybox"), shutil.which("bash-static")
    if not (busybox and bash):
        missing("busybox-static and bash-static are not installed")
    path = tmp_path_factory.mktemp("image") / "root.tar"
    with tarfile.open(path, "w", dereference=True) as archive:
        for folder, mode in (("etc", 0o755), ("root", 0o700), ("tmp", 0o1777)):
            member = tarfile.TarInfo(folder)
            member.type, member.mode = tarfile.DIRTYPE, mode
            archive.addfile(member)
        (path.parent / "passwd").write_text("root:x:0:0::/root:/bin/sh\n")
        archive.add(path.parent / "passwd", "etc/passwd")
        archive.add(busybox, "bin/busybox")
        archive.add(bash, "bin/bash")
        for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {
            "busybox"
        }:
            member = tarfile.TarInfo(f"bin/{applet}")
            member.type, member.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(member)
    name = f"tfci-test-tiny:{os.getpid()}"
    docker("import", "--change", "ENV PATH=/bin", path, name)
    yield name
    docker("rmi", "--force", name)


@pytest.fixture
def contained(tiny_image, tfci, write, tmp_path_factory, monkeypatch):
    """The project in `tmp_path` runs its steps in the tiny image."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    write("envs/ci_default", f"TFCI_DOCKER_ENABLE=1\nTFCI_DOCKER_IMAGE={tiny_image}\nTFCI_A=\n")
    yield
    tfci("docker", "clean", "--here")
