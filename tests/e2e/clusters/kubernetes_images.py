"""Container images made from this machine's own files, so that the test cluster needs no registry."""

import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile

from harness import BINARY, require

SHELL_IMAGE = "localhost/shell:test"
TRIMPOT_IMAGE = "localhost/trimpot:test"  # with the user and entry point of the project's Dockerfile


def add(archive, name, content=b"", **fields):
    entry = tarfile.TarInfo(name)
    for key, value in {"size": len(content), **fields}.items():
        setattr(entry, key, value)
    archive.addfile(entry, io.BytesIO(content))


def busybox_links():
    applets = set(subprocess.check_output([require("busybox"), "--list"], text=True).split()) - {"busybox"}
    return {f"bin/{name}": "busybox" for name in sorted(applets)}


def layer(files, links=None):
    """`files` maps paths in the image to paths here, and `links` to where they point."""
    with io.BytesIO() as content:
        with tarfile.open(fileobj=content, mode="w", dereference=True) as archive:
            add(archive, "tmp", type=tarfile.DIRTYPE, mode=0o1777)
            for name, source in files.items():
                archive.add(source, name)
            for name, target in (links or {}).items():
                add(archive, name, type=tarfile.SYMTYPE, linkname=target)
        return content.getvalue()


def write_images(path):
    """Writes both images in the format of `docker save`."""
    busybox = require("busybox")
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", BINARY], text=True))
    images = {
        SHELL_IMAGE: (layer({"bin/busybox": busybox}, busybox_links()), {"Cmd": ["sleep", "86400"]}),
        TRIMPOT_IMAGE: (
            layer({"bin/trimpot": BINARY, **{library: library for library in libraries}}),
            {"Entrypoint": ["trimpot"], "User": "65532:65532"},
        ),
    }
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    manifest = []
    with tarfile.open(path, "w") as archive:
        for number, (name, (content, config)) in enumerate(images.items()):
            description = {
                "os": "linux",
                "architecture": architecture,
                "config": {"Env": ["PATH=/bin"], **config},
                "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(content).hexdigest()}"]},
            }
            add(archive, f"{number}.tar", content)
            add(archive, f"{number}.json", json.dumps(description).encode())
            manifest.append({"RepoTags": [name], "Config": f"{number}.json", "Layers": [f"{number}.tar"]})
        add(archive, "manifest.json", json.dumps(manifest).encode())
    return path
