# shellcheck shell=bash
# Usage: train_function.sh SCRIPT NODE
# Runs the script that Kubeflow's SDK wrote around a training function, in a folder of that node's own.

# The SDK starts every function with torchrun unless told otherwise, also one that has no use for PyTorch.
# shellcheck disable=SC2317,SC2329 # the script calls it
torchrun() {
    if type -P torchrun >/dev/null; then
        command torchrun "$@"
        return
    fi
    if ((${PET_NPROC_PER_NODE:-1} > 1)); then
        echo "trimpot: there is no torchrun on PATH, so this node runs one process" >&2
    fi
    RANK=$PET_NODE_RANK WORLD_SIZE=$PET_NNODES LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 \
        MASTER_ADDR=$PET_MASTER_ADDR MASTER_PORT=$PET_MASTER_PORT python3 "$@"
}

mkdir -p "$TRIMPOT_TRIAL_DIR/$2" && cd "$TRIMPOT_TRIAL_DIR/$2" || exit
eval "$1"
