"""The Python package with the executables: as scripts/wheel makes it, and as pip builds it from a Git URL."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from test_packages import GIT_ENV, sh

from harness import ROOT, free_port, manifest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "trimpot"
# What every system with glibc has, by the manylinux standard.
EVERYWHERE = re.compile(r"(linux-vdso|ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|z))\.so")


def install(requirement, folder, env=None):
    """Into a new environment, which sees this one's LightGBM and scikit-learn. Returns the package's folder."""
    sh(sys.executable, "-m", "venv", "--without-pip", folder)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "others.pth").write_text(sysconfig.get_path("purelib"))
    sh(sys.executable, "-m", "pip", "--python", folder / "bin/python", "--quiet", "install", requirement, env=env)
    return site / "trimpot"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    sh(ROOT / "scripts/wheel", folder)
    (path,) = folder.iterdir()
    return path


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    # With the build folder where scripts/build has it, ccache knows the objects from the test of that script.
    return install(f"git+{ROOT.as_uri()}", tmp_path_factory.mktemp("git"), {**GIT_ENV, "SKBUILD_BUILD_DIR": "build"})


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_the_readme_s_five_lines_and_the_command_work(source, request, tmp_path):
    commands = request.getfixturevalue(source).parents[3] / "bin"
    alone = {"cwd": tmp_path, "env": {"PATH": str(commands), "OMP_NUM_THREADS": "1"}}
    lines = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    assert len(list(filter(None, lines.splitlines()))) == 5
    assert "num_leaves" in sh(commands / "python", "-c", lines, **alone)

    version = sh("python", "-c", "import trimpot; print(trimpot.__version__)", **alone).strip()
    assert version in sh("trimpot", "version", **alone).split()
    assert (request.getfixturevalue(source).parent / f"trimpot-{version}.dist-info").is_dir()
    document = manifest(trialTemplate={"command": ["python", "-c", "import trimpot; trimpot.report(loss=1)"]})
    result = json.loads(sh("trimpot", "run", "-", "-o", "json", input=json.dumps(document), **alone))
    assert result["status"]["trialsSucceeded"] == 3


def test_the_wheel_holds_every_library_and_its_licence(wheel, from_wheel):
    assert "-py3-none-manylinux_2_28_" in wheel.name
    loaded = sh("ldd", from_wheel / "bin/trimpot").splitlines()
    outside = [line for line in loaded if line.startswith("\t") and "trimpot.libs" not in line]
    assert [line for line in outside if not EVERYWHERE.search(line)] == [] and len(loaded) - len(outside) > 10
    with zipfile.ZipFile(wheel) as archive:
        licensed = {name.split("/")[2] for name in archive.namelist() if "dist-info/licenses/" in name}
    assert {"NOTICE", "gsl", "libopenblas", "libnghttp2", "gnutls", "yaml", "npm-yaml"} <= licensed
    assert any(name.startswith("sysroot_") for name in licensed)  # the shim's glibc


def test_the_wheel_runs_trials_on_glibc_2_28(from_wheel, tmp_path):
    (old,) = (CACHE / "wheel-toolchain").glob("*/sysroot/lib64")
    libraries = f"{from_wheel.parent}/trimpot.libs:{old}:{CACHE}/wheel-toolchain/lib"
    shutil.copy(from_wheel / "bin/trimpot-shim", tmp_path)  # which is linked statically
    copy, loader = shutil.copy(from_wheel / "bin/trimpot", tmp_path), next(old.glob("ld-linux*"))
    sh(CACHE / "wheel/bin/patchelf", "--set-interpreter", loader, "--force-rpath", "--set-rpath", libraries, copy)
    assert f"{old}/libc.so.6" in sh(copy, env={"LD_TRACE_LOADED_OBJECTS": "1"})
    # The trial's parent is the shim. The descriptor is one that trimpot inherits, and must not pass on.
    with open(os.devnull) as inherited:
        stray = os.dup2(inherited.fileno(), 77)
    document = manifest(script="! test -e /proc/$PPID/fd/77 && echo loss=1")
    output = sh(
        tmp_path / "trimpot", "run", "-", "-o", "json", input=json.dumps(document), cwd=tmp_path, pass_fds=[stray]
    )
    os.close(stray)
    assert json.loads(output)["status"]["trialsSucceeded"] == 3


def test_the_wheel_checks_certificates_against_this_system_s_authorities(from_wheel, tmp_path):
    trimpot, address = from_wheel / "bin/trimpot", f"127.0.0.1:{free_port()}"
    env = {"TRIMPOT_URL": f"https://{address}", "TRIMPOT_TOKEN": "0123456789abcdef" * 2}
    with subprocess.Popen(
        [trimpot, "serve", "--tls", "--listen", address], stdout=subprocess.PIPE, cwd=tmp_path, env=env
    ) as service:
        try:
            service.stdout.readline()
            traced = subprocess.run(
                ["strace", "-fe", "trace=file", trimpot, "get"], env=env, capture_output=True, text=True
            )
            assert "cannot trust" in traced.stderr and "cacert.pem" not in traced.stderr
            assert re.search(r'open.*"/etc/ssl/certs/ca-certificates.crt"', traced.stderr)
            sh(trimpot, "get", env={**env, "SSL_CERT_FILE": str(tmp_path / ".trimpot/tls.crt")})
        finally:
            service.terminate()


def test_a_missing_library_gives_the_command_that_installs_it(wheel, tmp_path):
    known = tmp_path / "pkgconfig"
    known.mkdir()
    for folder in sh("pkg-config", "--variable", "pc_path", "pkg-config").strip().split(":"):
        for path in Path(folder).glob("*.pc"):
            if path.stem not in ("jansson", "gsl") and not (known / path.name).exists():
                shutil.copy(path, known)
    command = [CACHE / "wheel/bin/pip", "wheel", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT]
    env = {**os.environ, "PKG_CONFIG_LIBDIR": str(known), "PKG_CONFIG_PATH": ""}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode and "sudo apt-get install libjansson-dev libgsl-dev\n" in done.stdout + done.stderr
