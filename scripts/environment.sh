# Sourced by run and test: `prepare EXTRAS` makes .venv in the clone and installs the project into it.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
venv="$root/.venv"

# Containers often set this. Each process would then compile the source of all that it imports again.
unset PYTHONDONTWRITEBYTECODE

# Prints the Python to use. 3.11 comes first: it is the last version for which PyBullet has wheels.
find_python() {
    local python
    for python in ${PYTHON:-python3.11 python3}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "Python 3.11 or later is needed. Set PYTHON to its path." >&2
    return 2
}

pip_install() {
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
}

# uv is several times quicker than pip. It does not read pip's settings, so it is not used if they name another index.
uv_install() {
    local elsewhere='\.(index-url|no-index)='
    [[ ! "$("$venv/bin/pip" config list)" =~ $elsewhere ]] \
        && pip_install uv \
        && "$venv/bin/uv" pip install --quiet --python "$venv/bin/python" "$@" >&2
}

prepare() {
    local stamp="$venv/installed-$1" python
    cmp -s "$root/pyproject.toml" "$stamp" && return
    if [ ! -x "$venv/bin/pip" ]; then
        python="$(find_python)" || exit
        "$python" -m venv "$venv" >&2
    fi
    echo "Installing into $venv. This takes a minute, or several where PyBullet has to be compiled." >&2
    uv_install --editable "$root[$1]" || pip_install --editable "$root[$1]"
    cp "$root/pyproject.toml" "$stamp"
}
