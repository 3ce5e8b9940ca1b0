# Generates submissions for the `varied` layout. The same seed gives the same ones.

# Sets $picked, without a subshell, which would reseed RANDOM.
pick() {
    shift $((RANDOM % $#))
    picked=$1
}

# sample SEED COUNT   Prints lines of KIND, SCRIPT and OPTIONS, separated by tabs.
sample() {
    local i line picked
    RANDOM=$1
    # shellcheck disable=SC2016
    for ((i = 0; i < $2; i++)); do
        pick $'other\tsimulate' $'other\tsrun simulate # cryosparcw run' $'other\techo relion_refine; simulate' \
            $'threaded\tcryosparcw run' $'threaded\tsrun cryosparcw run' $'threaded\tsrun cryosparcw run' \
            $'threaded\tsrun -n1 cryosparcw run' $'threaded\tcryodrgn train_vae --num-workers 6' \
            $'threaded\tsrun -n1 -c2 relion_refine' $'ranked\tsrun relion_refine_mpi' \
            $'ranked\tsrun relion_refine_mpi'
        line=$picked$'\t'
        pick gpu gpu gpu gpu big mixed smt smt uniform gpu,big per-gpu max-mem max-cpus whole mig
        line+="-p $picked"
        pick '' '' -n2 -n3 -n4 -n6 -n12 -n24 --ntasks-per-node=4 --ntasks-per-node=6 --ntasks-per-gpu=2
        line+=" $picked"
        pick '' '' '' '' -c2 -c3 -c6 -c12 --cpus-per-gpu=3 --cpus-per-gpu=6 --mincpus=8
        line+=" $picked"
        pick '' --gres=gpu:0 --gres=gpu --gres=gpu:1 --gres=gpu:2 --gres=gpu:2 --gres=gpu:3 --gres=gpu:4 \
            --gpus=1 --gpus=2 --gpus=4 --gpus-per-node=2 --gpus-per-task=1 \
            '--sockets-per-node=2 --gpus-per-socket=1'
        line+=" $picked"
        pick '' '' '' --mem=8G --mem=200G --mem=0 --mem-per-cpu=2G --mem-per-cpu=20G --mem-per-gpu=6G
        line+=" $picked"
        pick '' '' '' '' '' -N1 -N1 -N2 -N1-2
        line+=" $picked"
        pick '' '' '' '' '' '' '' '' --exclusive --export=NONE --gres-flags=enforce-binding '-x g1' \
            '-C intel' --hint=nomultithread --ntasks-per-core=1 --overcommit '-L matlab'
        echo "$line $picked"
    done
}
