# shellcheck shell=bash
# What the scripts share. Sourcing it sets strict mode and moves to the top of the checkout.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/trimpot
JOBS=${TRIMPOT_JOBS:-$(nproc)}
cd "$ROOT"

# Packages are installed uncompiled. Without a cache of bytecode, every trial would compile its libraries again.
unset PYTHONDONTWRITEBYTECODE

BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkg-config libjansson-dev libyaml-dev libsqlite3-dev uuid-dev
    libpcre2-dev libgnutls28-dev libmicrohttpd-dev libnghttp2-dev libgsl-dev libopenblas-dev libcurl4-gnutls-dev)
PYTEST_PACKAGES=(pytest pytest-timeout pytest-xdist hypothesis pyyaml)

say() {
    echo "== $*" >&2
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# as_root COMMAND...: runs it as root, through sudo if need be.
as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        return 1
    fi
}

apt_has() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# need_apt PACKAGE...: installs those that are missing.
need_apt() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu; assuming that you have the equivalents of: $*"
        return
    fi
    local package missing=()
    for package; do
        apt_has "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    # One broken source fails the update, though the others may have all that we need.
    as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null ||
        die "could not install packages, which takes root or sudo. Have this run as root, then try again:
    apt-get update && apt-get install ${missing[*]}"
}

# is_current FOLDER WORD...: whether mark_current last recorded these words there.
is_current() {
    [[ -f $1/.installed && $(<"$1/.installed") == "${*:2}" ]]
}

mark_current() {
    echo "${*:2}" >"$1/.installed"
}

# need_venv NAME PIP_ARGUMENT...: makes the virtual environment $CACHE/NAME and puts it first on PATH.
need_venv() {
    local folder=$CACHE/$1
    shift
    if ! is_current "$folder" "$@" || [[ ! -x $folder/bin/python ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || need_apt python3 python3-venv ca-certificates
        say "Installing $* into $folder"
        python3 -m venv "$folder"
        "$folder/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check "$@" >&2
        mark_current "$folder" "$@"
    fi
    export PATH=$folder/bin:$PATH
}

# need_conda NAME PACKAGE...: installs from conda-forge into $CACHE/NAME and puts it last on PATH.
need_conda() {
    local folder=$CACHE/$1
    shift
    if ! is_current "$folder" "$@"; then
        command -v micromamba >/dev/null || die "$* come from conda-forge: put micromamba on PATH, then try again"
        say "Installing $* into $folder"
        rm -rf "$folder"
        micromamba create --yes --quiet --root-prefix "$CACHE/micromamba" --prefix "$folder" \
            --override-channels --channel conda-forge "$@" >&2
        mark_current "$folder" "$@"
    fi
    export PATH=$PATH:$folder/bin
}

# need_pytest NAME PIP_ARGUMENT...: need_venv, with what tests/e2e/harness.py needs.
need_pytest() {
    need_venv "$1" "${PYTEST_PACKAGES[@]}" "${@:2}"
}

need_build_tools() {
    local packages=("${BUILD_PACKAGES[@]}")
    # The flavours of libcurl's headers exclude each other, and any will do.
    if pkg-config --exists libcurl 2>/dev/null; then
        unset 'packages[-1]'
    fi
    # The dashboard takes any Node.js from 18 on, wherever it came from.
    command -v npm >/dev/null || packages+=(nodejs npm ca-certificates)
    need_apt "${packages[@]}" "$@"
}

# The dashboard's type checker, linter and accessibility rules, in web/node_modules.
need_web_tools() {
    local lock
    lock=$(cksum <web/package-lock.json)
    is_current web/node_modules "$lock" && return
    say "Installing the dashboard's tools"
    npm --prefix web ci --prefer-offline --loglevel=error >&2
    mark_current web/node_modules "$lock"
}

# Chromium, and Playwright to drive it. Release 1.66 sends a command that Firefox ESR 153 lacks.
need_browser() {
    command -v chromium >/dev/null || need_apt chromium
    need_pytest dashboard playwright==1.64.1
}

# with_ccache COMMAND...: builds of the same sources in different folders under CCACHE_BASEDIR then share their work.
with_ccache() {
    CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=${CCACHE_DIR:-$CACHE/ccache} CCACHE_NOHASHDIR=1 \
        CCACHE_IGNOREOPTIONS=-Wno-error "$@"
}

# configure FOLDER CMAKE_ARGUMENT...
configure() {
    local folder=$1 generator=(-G Ninja)
    shift
    [[ ! -f $folder/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

# build FOLDER CMAKE_ARGUMENT...
build() {
    say "Building in $1"
    configure "$@"
    cmake --build "$1" --parallel "$JOBS" >&2
}

# What tests/unit and the files directly in tests/e2e need.
need_test_tools() {
    need_build_tools libcmocka-dev git curl jq ca-certificates procps
    need_pytest test pandas
}

TEST_PREFIX=(env)

# run_tests BUILD_FOLDER PYTEST_ARGUMENT...
run_tests() {
    local folder=$1
    shift
    say "Unit tests"
    "${TEST_PREFIX[@]}" ctest --test-dir "$folder" --parallel "$JOBS" --output-on-failure --no-tests=error \
        --timeout 600 --exclude-regex "${UNIT_TESTS_LEFT_OUT:-^$}"
    say "End-to-end tests"
    # They mostly wait, so there are more workers than cores.
    TRIMPOT_BINARY=$ROOT/$folder/trimpot "${TEST_PREFIX[@]}" pytest --quiet --numprocesses $((JOBS < 6 ? JOBS * 2 : 12)) "$@"
}
