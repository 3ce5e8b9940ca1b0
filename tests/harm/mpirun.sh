#!/bin/bash
# Stands in for Open MPI's mpirun: it starts a rank for each task that Slurm allows, or as many as -n says if they fit.
slots=0
for nodes in ${SLURM_TASKS_PER_NODE//,/ }; do
    [[ $nodes =~ ^([0-9]+)(\(x([0-9]+)\))?$ ]] && slots=$((slots + BASH_REMATCH[1] * ${BASH_REMATCH[3]:-1}))
done
ranks=$slots
if [[ $1 == -n || $1 == -np ]]; then ranks=$2 && shift 2; fi
if ((ranks > slots)); then
    echo "mpirun: error: $ranks ranks, but $slots slots" >&2
    exit 1
fi
for ((rank = 0; rank < ranks; rank++)); do "$@" || exit; done
