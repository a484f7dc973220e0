#!/bin/sh
# environment.sh FOLDER PIP_ARGUMENT...
# The packages of the python3 on PATH stay visible, as an image's would, even if it is itself a virtual environment.
set -eu
folder=$1
shift
if python3 -c 'import pip' 2>/dev/null; then
    python3 -m venv --without-pip "$folder"
else
    python3 -m venv "$folder"
fi
packages=$("$folder/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
python3 -c 'import sys; print(*(path for path in sys.path if path.endswith("-packages")), sep="\n")' >"$packages/host.pth"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
