# cryoctl advise on copies of a real job's report, beside cat.

REPORTS=10000

# microseconds COMMAND...   The best of five runs.
microseconds() {
    local from round
    for ((round = 0; round < 5; round++)); do
        from=${EPOCHREALTIME/[.,]/}
        "$@" &>/dev/null
        echo $((${EPOCHREALTIME/[.,]/} - from))
    done | sort -n | head -n 1
}

advise_kb() {
    /usr/bin/time -o kb -f %M cryoctl advise "$1" &>/dev/null && cat kb
}

bench_advise() {
    local id ours plain
    cluster_start advised cryo three
    id=$(submit "$RIG/fakes/cryosparcw run --then $RIG/fakes/workload deadlock 32" --cryo-stall=4s --cryo-type=TYPE)
    wait_for_end "$id"
    mkdir many
    awk -v id="$id" -v count="$REPORTS" '{ text = text $0 "\n" } END {
        for (i = 1; i <= count; i++) {
            copy = text; sub(id, i, copy); sub("TYPE", "type" i % 40, copy)
            printf "%s", copy >("many/cryo-" i ".json"); close("many/cryo-" i ".json")
        } }' "cryo-$id.json"
    [[ $(cryoctl advise --json many | jq '[.types[].jobs] | add') == "$REPORTS" ]] || die 'advise missed reports'
    ours=$(microseconds cryoctl advise many) plain=$(microseconds cat many/*)
    row 'advise / cat, 10,000 reports' "$((ours / 1000)) / $((plain / 1000)) ms" "$(ratio "$ours" "$plain")" x 20
    row 'its memory for each report' '' "$(ratio $(($(advise_kb many) - $(advise_kb "cryo-$id.json"))) "$REPORTS")" kB 1
    cluster_stop
}
