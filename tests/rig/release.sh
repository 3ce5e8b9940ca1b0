#!/bin/bash
# usage: release.sh ROOTS SUITE MAKE-ARGUMENT...
# Runs make on this tree with the Slurm of that Debian release, in a root that is kept under ROOTS.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
roots=$(realpath -m "$1") suite=$2
shift 2

if [[ $suite == forky ]]; then
    "$here/root.sh" make trixie "$roots/trixie"
    export KEYRING=$roots/trixie/usr/share/keyrings/debian-archive-keyring.gpg
fi
"$here/root.sh" make "$suite" "$roots/$suite"
exec "$here/root.sh" run "$roots/$suite" "$(realpath "$here/../.."):/project" -- \
    make --no-print-directory -C /project BUILD=/build "$@"
