"""Plug-ins that are compiled once. The tests that use `toy`, `other` and `queued` share this process with them."""

import subprocess

import pytest
from plugins import HERE, build_template

import eagerly


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    built = {name: build_template(name, folder) for name in ("toy", "other")}
    project = folder / "toy"
    kernels = [path for path in project.glob("src/*.c") if path.name != "device.c"]
    includes = [f"-I{project / 'include'}", f"-I{project / 'src'}"]
    subprocess.run(["cc", "-O1", "-fPIC", *includes, "-c", *kernels], cwd=folder, check=True)
    built["queued"] = folder / "queued.so"
    sources = [HERE / "queued.cpp", *folder.glob("*.o")]
    subprocess.run(["c++", "-std=c++20", "-fPIC", "-shared", *includes, *sources, "-o", built["queued"]], check=True)
    return {name: str(path) for name, path in built.items()}


def _device_fixture(name):
    @pytest.fixture(name=name)
    def device(libraries, monkeypatch):
        monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "error")
        eagerly.backend.load(libraries[name])
        return getattr(eagerly, name)

    return device


toy, other, queued = map(_device_fixture, ("toy", "other", "queued"))


@pytest.fixture
def launches():
    """Starts counting on a kind of device, and gives a function for the kernels launched since it was last called."""
    watched = []

    def start(name):
        watched.append(name)
        eagerly._C.watch_backend(name, True, False)
        eagerly._C.take_route_counts()
        return lambda: {op: counts[0] for op, counts in eagerly._C.take_route_counts().items() if counts[0]}

    yield start
    for name in watched:
        eagerly._C.watch_backend(name, False, False)
