#!/bin/sh
# Usage: run.sh VENV FOLDER TRAINER... Installs each trainer in FOLDER, in an environment of its own, and checks it.
set -eu
bin=$(cd "$1/bin" && pwd)
mkdir -p "$2" && work=$(cd "$2" && pwd)
shift 2
here=$(dirname "$0")

export DO_NOT_TRACK=1 HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True RAY_USAGE_STATS_ENABLED=0 \
    WANDB_MODE=disabled HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 TRL_EXPERIMENTAL_SILENCE=1 OMP_NUM_THREADS=1 \
    HF_HOME="$work/hf" CHECKED_CORPUS="$work/corpus" HARBOR="$work/harbor/bin/harbor"

python_for_harbor() {
    for python in ${HARBOR_PYTHON:-python3.12 python3.13 python3.14}; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2> /dev/null && echo "$python" && return
    done
    echo "Harbor needs Python 3.12 or later, on the PATH or named by HARBOR_PYTHON. For example:" >&2
    echo "  micromamba create -p ./py312 -c conda-forge python=3.12, then HARBOR_PYTHON=./py312/bin/python" >&2
    return 1
}

install() {
    python=$bin/python pins=$here/$1.txt
    [ "$1" != harbor ] || python=$(python_for_harbor)
    [ -d "$work/$1" ] || "$python" -m venv "$work/$1"
    if [ "$1" = harbor ]; then
        "$bin/uv" pip install --quiet --python "$work/$1" -c "$pins" harbor
    else
        # pip goes first because it reads the user's settings, which may name a CPU build of torch.
        "$work/$1/bin/python" -m pip install --quiet --disable-pip-version-check -c "$pins" torch
        "$bin/uv" pip install --quiet --python "$work/$1" -c "$pins" "$1" pytest -e .
    fi
}

for trainer; do install "$trainer"; done
"$bin/taskmill" build "$here/recipe.yaml" --out "$CHECKED_CORPUS" > /dev/null
for trainer; do
    python=$work/$trainer/bin/python
    [ "$trainer" != harbor ] || python=$bin/python  # its tasks are graded with no taskmill installed
    "$python" -m pytest "$here/check_$trainer.py"
done
