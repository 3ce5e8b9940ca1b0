#!/bin/bash
# usage: run.sh BUILD   Checks the probe against nvidia-smi and a real kernel. The first GPU must be idle.
set -uo pipefail
build=$1
failures=0
export CUDA_DEVICE_ORDER=PCI_BUS_ID
unset CUDA_VISIBLE_DEVICES

if ! grep -q '^GPU ' <(nvidia-smi -L 2>/dev/null); then
    echo 'skipped: there is no NVIDIA GPU here'
    exit 0
fi

# check NAME GOT WANTED
check() {
    if [[ -n $2 && $2 == "$3" ]]; then
        echo "ok - $1"
    else
        echo "not ok - $1: expected \"$3\", got \"$2\""
        failures=$((failures + 1))
    fi
}

# The values of one key of the GPUs, without jq, which a GPU node may lack.
probed() {
    "$build/cryo-gpu-probe" | sed -nE "s/^ {6}\"$1\": \"?([^\",]*).*/\1/p"
}

smi() {
    nvidia-smi "--query-gpu=$1" --format=csv,noheader,nounits
}

addresses=$(smi pci.bus_id | sed -E 's/^0000//' | tr 'A-F' 'a-f')
check 'UUIDs' "$(probed uuid)" "$(smi uuid)"
check 'PCI addresses' "$(probed pci)" "$addresses"
check 'memory' "$(probed memory_mb)" "$(smi memory.total)"
check "CUDA's addresses" "$("$build/cryo-gpu-probe" | sed -nE 's/^ {6}"([0-9a-f:.]+)",?$/\1/p')" "$addresses"
check 'an idle GPU' "$(probed percent | head -n 1)" 0

"$build/gpu-burn" 12 &
burner=$!
while kill -0 "$burner" 2>/dev/null && (($(smi utilization.gpu | head -n 1) <= 50)); do sleep 0.2; done
check 'a busy GPU' "$(probed percent | awk 'NR == 1 {print ($1 > 50 ? "over half" : $1)}')" 'over half'
check 'its processes' "$("$build/cryo-gpu-probe" | sed -nE 's/^ *"pid": ([0-9]+).*/\1/p' | sort)" \
    "$(nvidia-smi --query-compute-apps=pid --format=csv,noheader | sort)"
check 'a real CUDA wait in a stack' "$("$build/cryo-stacks" look 2000 <<<"$burner $burner" | grep -o '"look":[0-9]')" '"look":1'
wait "$burner"
check 'the kernel ran' $? 0
((failures == 0))
