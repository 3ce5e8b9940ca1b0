# The fake NVML (tests/fakes/nvml.c), for a cluster.

# Gives the cluster a new set of idle GPUs, whose state is in $NVML.
reset_gpus() {
    NVML=$CLUSTER/nvml
    rm -rf "$NVML"
    mkdir -m 777 "$NVML"
    cp "$RIG/fakes/nvml.so" "$NVML"
}

# nvml_settings [MORE-JSON-MEMBERS]
nvml_settings() {
    echo "{\"nvml_library\": \"$CLUSTER/nvml/nvml.so\"${1:+, $1}}"
}

# on_gpu STATE PERCENT COMMAND   A script that shows COMMAND as a process on its first GPU.
on_gpu() {
    echo "echo \"$1 \$\$:$2\" >$NVML/gpu.\${CUDA_VISIBLE_DEVICES%%,*}; exec $3"
}
