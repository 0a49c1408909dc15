#!/bin/sh
# Usage: run.sh VENV FOLDER TRAINER... Installs each trainer in FOLDER, in an environment of its own, and checks it.
set -eu
bin=$(cd "$1/bin" && pwd)
mkdir -p "$2" && work=$(cd "$2" && pwd)
shift 2
here=$(dirname "$0")

export DO_NOT_TRACK=1 HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True RAY_USAGE_STATS_ENABLED=0 \
    WANDB_MODE=disabled MLFLOW_DISABLE_TELEMETRY=true PRIME_RUNS_MODE=disabled OPENAI_API_KEY=none \
    HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 TRL_EXPERIMENTAL_SILENCE=1 OMP_NUM_THREADS=1 \
    HF_HOME="$work/hf" TRAINERS_DIR="$work" \
    PATH="$PATH:$bin"  # verifiers downloads uv unless it finds one
unset PYTHONDONTWRITEBYTECODE  # or each of the many processes compiles its libraries again

python_from() {  # VERSION
    for python in ${TRAINERS_PYTHON:-${HARBOR_PYTHON:-python3.12 python3.13 python3.14}}; do
        recent="import sys; sys.exit(sys.version_info < tuple(map(int, '$1'.split('.'))))"
        "$python" -c "$recent" 2> /dev/null && echo "$python" && return
    done
    echo "This needs Python $1 or later, on the PATH or named by TRAINERS_PYTHON. For example:" >&2
    echo "  micromamba create -p ./py313 -c conda-forge python=3.13, then TRAINERS_PYTHON=./py313/bin/python" >&2
    return 1
}

install() {  # NAME PYTHON REQUIREMENT...
    name=$1 python=$2 pins=$here/$1.txt
    shift 2
    [ -d "$work/$name" ] || "$python" -m venv "$work/$name"
    if grep -q '^torch==' "$pins"; then
        # pip goes first because it reads the user's settings, which may name a CPU build of torch.
        "$work/$name/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -c "$pins" torch
    fi
    "$bin/uv" pip install --quiet --python "$work/$name" -c "$pins" "$@"
}

beside_taskmill() {  # NAME REQUIREMENT...
    name=$1 tester=$work/$1/bin/python
    shift
    install "$name" "$bin/python" "$@" pytest pytest-timeout -e packaging/play
}

# The first three import taskmill. The others reach it through exported files or `taskmill serve` alone.
check() {
    tester=$bin/python
    case $1 in
        trl) beside_taskmill trl trl ;;
        verl) beside_taskmill verl verl TransferQueue ;;
        inspect) beside_taskmill inspect inspect-ai ;;
        verifiers) install verifiers "$bin/python" verifiers ;;
        harbor)
            python=$(python_from 3.12)
            install harbor "$python" harbor
            install verifiers_harbor "$python" 'verifiers[harbor]' ;;
        nemo_gym)
            python=$(python_from 3.13.14)
            install nemo_gym "$python" nemo-gym ;;
        *) echo "There is no check of $1." >&2 && return 1 ;;
    esac
    "$tester" -m pytest "$here/check_$1.py"
}

failed=
for trainer; do
    echo "== $trainer"
    set +e  # in a list with || the check would ignore -e
    (set -e; check "$trainer")
    [ $? = 0 ] || failed="$failed $trainer"
done
[ -z "$failed" ] || { echo "Failed:$failed" >&2; exit 1; }
