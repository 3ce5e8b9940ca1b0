# Submissions from many clients, while the controller is disturbed in every way.

# disturb NUMBER
disturb() {
    case $(($1 % 8)) in
    0 | 4) scontrol reconfigure ;;
    1 | 5) controller_stop && controller_start ;;
    2) scontrol update NodeName=g2 State=DOWN Reason=soak && { scontrol update NodeName=g2 State=RESUME 2>/dev/null || true; } ;; # it may be back already
    6) scontrol update NodeName=g3 "AvailableFeatures=intel,round$1" && scontrol update PartitionName=gpu "MaxTime=$((100 + $1))" ;;
    3) echo "{\"stall\": \"$1m\", \"job_types\": {\"refine\": {\"min_mem\": \"$1G\"}}}" >"$CLUSTER/cryo.json" ;;
    7) echo '{"mode": "audit",' >"$CLUSTER/cryo.json" ;;
    esac
}

soak_controller() {
    local round started=$SECONDS wrong lost
    soak_cluster busy cryo
    for ((round = 0; round < DISTURBANCES; round++)); do
        start_clients $((SUBMISSIONS / DISTURBANCES))
        sbatch --quiet --hold --parsable -J 20 -n24 --gres=gpu:4 --wrap='cryosparcw run' >>accepted
        disturb "$round" || die "disturbance $round failed"
        wait_for_clients
        controller_answers || wait_until 120 controller_answers || die 'slurmctld has gone'
        record_and_cancel_jobs
    done
    # Until its shapes are confirmed the filter refuses nothing, and Slurm holds what cannot run.
    awk '$2 != $3 && $2 != "refused"' seen >wrong
    wrong=$(wc -l <wrong)
    lost=$(comm -23 <(sort -u accepted) <(cut -d' ' -f1 seen | sort -u) | wc -l)
    echo "$(slurmd -V): $(wc -l <accepted) of $SUBMISSIONS submissions accepted, through $DISTURBANCES disturbances in" \
        "$((SECONDS - started)) s; $wrong wrongly shaped, $lost lost"
    ((wrong == 0 && lost == 0 && $(wc -l <accepted) > SUBMISSIONS * 3 / 4)) || die "$(head -n 3 wrong)"
    grep -q 'cryo: cryosparc job asks for 8 GPUs' client.err || die 'the filter refused nothing'
    wait_until 120 all_nodes_idle || die "$(sinfo -R)"
    cluster_stop
}
