# Generates sbatch options and accounting limits, for the `slots` layout.
# shellcheck disable=SC2034,SC2154

# make_request SLOT   Sets $partition and $options, and $tasks and $cpus_per_task if they are asked for.
make_request() {
    tasks='' cpus_per_task=''
    pick gpu gpu gpu gpu gpu gpu smt cpu
    partition=$picked options="-p $picked$1"
    pick '' '' '' '' '' '' '' -N1 -N1 -N2 -N3
    add_option "$picked"
    pick '' '' '' '' -n1 -n2 -n4 -n5 -n5 -n9 -n24 --ntasks-per-node=1 --ntasks-per-node=3 --ntasks-per-node=6
    add_option "$picked"
    tasks=${picked//[^0-9]/}
    if ((${tasks:-1} > 2)); then pick '' '' '' -c1 -c2 -c3 -c4 -c6; else pick '' -c2 -c3 -c6 -c9 -c12 -c16 -c16 -c24; fi
    add_option "$picked"
    cpus_per_task=${picked#-c}
    [[ $partition == cpu ]] || add_gpus_to_request
    pick '' '' '' --mem=8G --mem=96G --mem=200G --mem-per-cpu=1500M --mem-per-cpu=4G --mem-per-gpu=6G --mem=0
    [[ $partition == cpu && $picked == *gpu* ]] || add_option "$picked"
    if chance 6; then add_option --exclusive; fi
    if chance 30; then add_option -t10; fi
}

# make_misfit_request SLOT   As make_request, but always over its share of a gpu partition, or under the floor.
make_misfit_request() {
    partition=gpu tasks='' cpus_per_task=''
    pick -n12 -n24 -c12 -c16 '-N1 -c20' '-n2 -c6' '-N1 --ntasks-per-node=12' --cpus-per-gpu=8 -n1 -n2 -c2 -c3 --cpus-per-gpu=2
    options="-p gpu$1 $picked"
    [[ ! $options =~ (-n|per-node=)([0-9]+) ]] || tasks=${BASH_REMATCH[2]}
    [[ ! $options =~ -c([0-9]+) ]] || cpus_per_task=${BASH_REMATCH[1]}
    pick --gres=gpu:{1,2} --gpus-per-node={1,2}
    add_option "$picked"
    pick '' --mem=8G --mem-per-cpu=1500M --mem-per-gpu=6G
    add_option "$picked"
}

add_option() {
    options+=${1:+ $1}
}

add_gpus_to_request() {
    pick --gres=gpu:{1,1,1,1,2,2,3,4,4} --gpus={1,2,4,8} --gpus-per-node={1,2} --gpus-per-task=1
    if [[ $picked == *task* && -z $tasks ]]; then picked=--gres=gpu; fi
    add_option "$picked"
    if [[ -z $cpus_per_task ]] && chance 30; then
        pick 2 3 6 8
        add_option "--cpus-per-gpu=$picked"
    fi
}

# make_limit   Sets $limit to a holder (qos, user or account) and its settings, as sacctmgr takes them.
make_limit() {
    local cpus
    pick 3 5 6 7 9 10 13 15 18 25 33
    cpus=$picked
    pick "qos MaxTRESPer"{Job,Node,User,Account}"=cpu=$cpus" "qos GrpTRES=cpu=$cpus" \
        "qos MinTRESPerJob=cpu=$((cpus / 3 + 4))" "qos MinTRESPerJob=cpu=$((cpus / 3 + 4))" \
        {qos,user}" MaxTRESMinsPerJob=cpu=$((cpus * 60))" "qos GrpTRESRunMins=cpu=$((cpus * 60))" \
        {qos,user}" MaxTRESPerNode=mem=100G" "qos MaxTRESPerJob=cpu=$cpus,mem=100G" 'qos MinTRESPerJob=node=2' \
        {user,account}" "{MaxTRESPerJob,MaxTRESPerNode,GrpTRES}"=cpu=$cpus"
    limit=$picked
    if [[ $limit == qos* ]] && chance 30; then limit+=' Flags=DenyOnLimit'; fi
}
