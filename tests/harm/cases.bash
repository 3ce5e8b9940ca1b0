# Writes generated cases: each is a script, a request and perhaps a limit. A case depends only on the seed and its number.
# shellcheck disable=SC2154

# shellcheck source=tests/harm/random.bash
source "$(dirname "${BASH_SOURCE[0]}")/random.bash"
# shellcheck source=tests/harm/requests.bash
source "$(dirname "${BASH_SOURCE[0]}")/requests.bash"
# shellcheck source=tests/harm/scripts.bash
source "$(dirname "${BASH_SOURCE[0]}")/scripts.bash"

# Cases share this many limits. It is a multiple of SLOTS, so that no two running cases count against the same one.
LIMITS=$((SLOTS * 8))

# write_case SEED NUMBER   Writes $CASES/NUMBER.sh, its facts in NUMBER.facts, and its limit in limit-N.
write_case() {
    local slot=$(($2 % SLOTS)) name=limit-$(($2 % LIMITS)) limit=''
    reseed "$1" "$2"
    if chance 35; then make_misfit_request "$slot"; else make_request "$slot"; fi
    make_script "$slot"
    if chance 45; then
        reseed "$1" $((-1 - $2 % LIMITS))
        make_limit
        echo "$limit" >"$CASES/$name"
        if [[ $limit == qos* ]]; then add_option "-q $name"; else add_option "-A $name"; fi
    fi
    echo "$script" >"$CASES/$2.sh"
    for name in kind foldable per_node must_resize partition options tasks cpus_per_task limit; do
        echo "$name=${!name@Q}"
    done >"$CASES/$2.facts"
}

# Puts the cases' limits in this cluster's database.
add_limits() {
    local file holder settings qoses=normal
    for file in "$CASES"/limit-*; do
        [[ -e $file ]] || continue
        read -r holder settings <"$file"
        read -ra settings <<<"$settings"
        case $holder in
        qos) accounts add qos "${file##*/}" "${settings[@]}" && qoses+=,${file##*/} ;;
        user) add_account "${file##*/}" "${settings[@]}" ;;
        account) accounts add account "${file##*/}" "${settings[@]}" && accounts add user "$(job_user)" Account="${file##*/}" ;;
        esac || return
    done
    accounts modify user "$(job_user)" where Account=lab set QOS="$qoses" DefaultQOS=normal
}
