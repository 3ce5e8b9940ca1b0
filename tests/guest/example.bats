#!/usr/bin/env bats
# Clusters from slurm.conf.example and from `cryoctl init`, with cgroups.
# shellcheck disable=SC2016,SC2154

load guest

PROJECT=$BATS_TEST_DIRNAME/../..

teardown() {
    local place
    cluster_stop_all || return
    hostname localhost
    for place in /proc/driver /etc/hosts; do
        if mountpoint -q "$place"; then umount "$place"; fi
    done
}

@test "a cluster boots from init's lines, whose Cores= follow the driver's numbers" {
    local file
    fake_driver
    cluster_create bare stock guest
    sed -i '/^PluginDir=/d' "$SLURM_CONF"
    cluster_boot
    run -1 cryoctl doctor
    contains "$output" 'JobSubmitPlugins does not list cryo' "does not count this node's GPUs in PCI order"
    for file in slurm.conf plugstack.conf gres.conf cryo.json; do cryoctl init "$file" >"new-$file"; done
    is "$(cut -d' ' -f3- new-gres.conf | xargs)" \
        'File=/dev/nvidia1 Cores=0-9 File=/dev/nvidia0 Cores=0-9 File=/dev/nvidia3 Cores=10-19 File=/dev/nvidia2 Cores=10-19'
    cluster_stop
    cat new-slurm.conf >>"$SLURM_CONF"
    for file in plugstack.conf gres.conf cryo.json; do cp "new-$file" "$CLUSTER/$file"; done
    cluster_boot
    gives 'cpus=2' "$CRYOSPARC" -c2 --gres=gpu:2
    contains "$(admin_comment "$job")" 'cryo: audit, would have changed'
}

@test "a cluster boots from the examples, with only host names and paths changed" {
    local id
    cluster_create example stock guest
    hostname g1
    printf '127.0.0.1 localhost head g1\n' >hosts && mount --bind hosts /etc/hosts
    sed "s/^SlurmctldHost=head/SlurmctldHost=g1/; s|/var/lib/slurm/slurmctld|$CLUSTER/state|; s|/var/lib/slurm/slurmd|$CLUSTER/spool|
        s|=/run/|=$CLUSTER/run/|; s|/var/log/slurm|$CLUSTER/log|; s|/usr/local|$RIG|" "$PROJECT/slurm.conf.example" >"$SLURM_CONF"
    sed "s|/usr/local|$RIG|" "$PROJECT/examples/plugstack.conf" >"$CLUSTER/plugstack.conf"
    cp "$PROJECT"/examples/{gres,cgroup}.conf "$CLUSTER"
    echo IgnoreSystemd=yes >>"$CLUSTER/cgroup.conf" # the guest has none
    enable_cgroup_controllers
    chown slurm "$CLUSTER"/{state,log,run}
    munge_start && mkdir /run/munge && ln -s "$CLUSTER/run/munge.sock" /run/munge/munge.socket.2
    slurmctld 3>&-
    LD_PRELOAD=$RIG/fakes/big_memory.so slurmd 3>&-
    wait_until 120 filter_has_shapes
    id=$(submit "$RIG/fakes/$CRYOSPARC" -n24 --gres=gpu:4)
    wait_for_end "$id" 180 || fail "$(sinfo -R; tail "$CLUSTER"/log/*)"
    is "$(job_field "$id" JobState) $(job_field "$id" NodeList) $(report_of "$id" .given.cpus)" 'COMPLETED g1 20'
    run -0 cryoctl doctor
    contains "$output" 'ok       confinement'
}
