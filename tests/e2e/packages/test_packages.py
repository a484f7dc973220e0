"""What users install, made from a clone of the last commit and used outside any checkout by a user who is not root."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import pytest

from harness import ROOT, free_port, manifest, require

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
# Git refuses another user's checkout, as a CI job's may be.
GIT_ENV = {**os.environ, "GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


@pytest.fixture(scope="module")
def shelf():
    """A folder that any user can read, which pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="trimpot-packages-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def products(shelf):
    """Builds a clone, installs and packages it, and then removes it, so that nothing can depend on it."""
    clone = shelf / "clone"
    sh("git", "clone", "--quiet", ROOT.as_uri(), clone, env=GIT_ENV)
    sh(clone / "scripts/build")
    sh("cmake", "--install", clone / "build", "--prefix", shelf / "prefix")
    sh("cpack", "-B", shelf / "deb", cwd=clone / "build")
    shutil.rmtree(clone)
    return shelf


@pytest.fixture(scope="module")
def deb(products):
    (path,) = (products / "deb").glob("trimpot_*.deb")
    return path


def dpkg(root, *arguments):
    """dpkg on a root of its own. The dependencies are this machine's."""
    for folder in ("info", "updates"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True, exist_ok=True)
    forced = "--force-not-root,script-chrootless,depends,bad-path"
    sh("dpkg", f"--root={root}", f"--log={root}/dpkg.log", forced, *arguments)


@pytest.fixture(scope="module")
def deb_root(products, deb):
    dpkg(products / "root", "--install", deb)
    return products / "root"


@pytest.fixture(params=["deb", "clone"])
def prefix(request, products):
    return request.getfixturevalue("deb_root") / "usr" if request.param == "deb" else products / "prefix"


@pytest.fixture
def as_user(prefix, shelf):
    """Popen's options for a user with an empty home folder and the installation on PATH."""
    home = Path(tempfile.mkdtemp(dir=shelf))
    if NOBODY:
        os.chown(home, NOBODY["user"], NOBODY["group"])
    return {"cwd": home, "env": {"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin"}, **NOBODY}


def test_an_installation_runs_an_experiment_and_serves_the_dashboard(as_user):
    document = manifest(script="id -u; echo loss=${trialParameters.x}")
    result = json.loads(sh("trimpot", "run", "-", "-o", "json", input=json.dumps(document), **as_user))
    assert result["status"]["trialsSucceeded"] == 3
    assert sh("trimpot", "logs", "demo", **as_user).splitlines()[0] != "0"

    address = f"127.0.0.1:{free_port()}"
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen(["trimpot", "serve", "--listen", address], stdout=subprocess.PIPE, **as_user) as service:
        try:
            assert address.encode() in service.stdout.readline()
            page = fetch(f"http://{address}/").read().decode()
            scripts = re.findall(r'<script[^>]* src="\.?/?([^"]+)"', page)
            assert scripts, page
            for script in scripts:
                assert "javascript" in fetch(f"http://{address}/{script}").headers["Content-Type"]
        finally:
            service.terminate()
    assert service.returncode == 0


def test_the_man_page_is_clean(prefix):
    page = subprocess.run(
        [require("man"), "--warnings", "-l", prefix / "share/man/man1/trimpot.1"], capture_output=True, text=True
    )
    assert (page.returncode, page.stderr) == (0, "")
    assert "--replace" in page.stdout


def test_fish_completes(prefix):
    script = f"source {prefix}/share/fish/vendor_completions.d/trimpot.fish; complete -C 'trimpot get -o y'"
    assert sh(require("fish"), "--no-config", "-c", script).split()[0] == "yaml"


def test_zsh_completes(products, tmp_path):
    typist = f"""
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell 'fpath=({products}/prefix/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D'
        zpty -w shell 'trimpot() {{ print -r -- "$*" > {tmp_path}/typed }}'
        zpty -w shell $'trimpot ge\\texp\\t--out\\ty\\t'
        zpty -w shell exit
        zpty -r shell
    """
    sh(require("zsh"), "-f", "-c", typist, env={**os.environ, "TERM": "xterm"}, timeout=60)
    assert (tmp_path / "typed").read_text() == "get experiments --output yaml\n"


def test_the_deb_depends_on_every_library_that_it_loads(deb, deb_root):
    depends = set(re.findall(r"(?:^|[,|] )([a-z][\w.+-]+)", sh("dpkg-deb", "--field", deb, "Depends")))
    libraries = re.findall(r"NEEDED\s+(\S+)", sh("objdump", "-p", *(deb_root / "usr/bin").iterdir()))
    assert libraries
    files = sh("dpkg", "--search", *(f"*/{library}" for library in libraries)).splitlines()
    for library in libraries:
        owners = {line.split(":")[0] for line in files if line.endswith(f"/{library}")}
        # A library with several builds, such as OpenBLAS, is named by its family.
        assert any(owner.startswith(name) for owner in owners for name in depends), (library, depends)
    sh("apt-get", "install", "--simulate", deb)


def test_the_deb_keeps_an_edited_configuration_until_it_is_purged(deb, tmp_path):
    dpkg(tmp_path, "--install", deb)
    configuration = tmp_path / "etc/trimpot/trimpot.yaml"
    assert "/etc/trimpot/trimpot.yaml" in (tmp_path / "usr/lib/systemd/system/trimpot.service").read_text()
    assert "listen:" in configuration.read_text()
    configuration.write_text("keepBestTrials: 3\n")
    dpkg(tmp_path, "--install", deb)
    assert configuration.read_text() == "keepBestTrials: 3\n"
    dpkg(tmp_path, "--purge", "trimpot")
    assert not configuration.exists() and not (tmp_path / "usr/bin/trimpot").exists()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_python_package_installs(source, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    requirement = f"git+{ROOT.as_uri()}#subdirectory=python"
    if source == "wheel":
        sh(*pip, "wheel", "--wheel-dir", tmp_path, requirement, env=GIT_ENV)
        (requirement,) = tmp_path.glob("*.whl")
    sh(*pip, "install", "--target", tmp_path / "site", requirement, env=GIT_ENV)
    assert sorted(path.name.split("-")[0] for path in (tmp_path / "site").iterdir()) == ["trimpot", "trimpot"]
    assert (tmp_path / "site/trimpot/py.typed").exists()
    program = "import trimpot; print(trimpot.params(lr=1), trimpot.report(loss=1))"
    assert sh(sys.executable, "-S", "-c", program, cwd=tmp_path / "site") == "{'lr': 1} False\n"
