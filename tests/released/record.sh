#!/bin/bash
# usage: tests/rig/run.sh STAGE tests/released/record.sh
# Writes the files of this folder, but for cryo.json and every-key.trace, which list the keys that the release reads.
# STAGE is `make stage` of the release, commit 989f451.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
BATS_TEST_DIRNAME=$here/../cluster
bats_require_minimum_version() { :; }
# shellcheck source=tests/cluster/common.bash
source "$here/../cluster/common.bash"
# shellcheck source=tests/released/outputs.bash
source "$here/outputs.bash"

trap cluster_stop_all EXIT
cluster_start ours cryo varied
start_stuck_job
all_keys >"$here/keys.txt"
cp "cryo-$job.json" "$here/report.json"
cp "cryo-$job.trace" "$here/job.trace"
cp "$CLUSTER/state/cryo_shapes.json" "$here/shapes.json"
cryoctl settings "$here/cryo.json" >"$here/settings-in-force.json"
cryoctl replay --json "$here/job.trace" >"$here/replayed.json" || test $? = 1
chmod 644 "$here"/*.{json,txt,trace}
