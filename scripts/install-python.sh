#!/bin/sh
# Usage: install-python.sh PYTHON VENV. Installs taskmill and its pinned dependencies in a virtual environment.
set -eu
python=$1 venv=$2

"$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))' || {
    echo "taskmill needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.12" >&2
    exit 1
}
[ -x "$venv/bin/pip" ] || "$python" -m venv "$venv" || {
    echo "$python cannot make a virtual environment. On Debian or Ubuntu: apt-get install python3-venv" >&2
    exit 1
}

pip() { "$venv/bin/python" -m pip --disable-pip-version-check "$@"; }

# uv is many times faster, but does not read pip's settings, so pip may reach an index that uv cannot.
# Sandboxes cannot write bytecode, so without it each would compile pandas afresh.
if ! { pip install --quiet -c constraints.txt uv &&
    "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" \
        -c constraints.txt -e '.[dev]'; }; then
    echo "uv could not install the dependencies; trying pip, which is slower." >&2
    pip install --quiet -c constraints.txt -e '.[dev]'
fi
"$venv/bin/python" -m compileall -q corpora flows gates generators schemas taskmill
