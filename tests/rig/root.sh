#!/bin/bash
# usage: root.sh make SUITE DIRECTORY     Makes a minimal Debian there, unless it has been made.
#        root.sh run DIRECTORY [HOST-PATH:PATH...] -- COMMAND...   Runs COMMAND in it, with those mounts.
# Both need root. Nothing that is mounted shows outside, or outlives the command.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

# The mirror that this machine uses for Debian itself.
mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep .
}

# An older release's keyring lacks the key that signs testing, so KEYRING may name a newer one.
make_root() {
    [[ ! -e $2/.made ]] || return 0
    echo "# making Debian $1 in $2"
    mirror >/dev/null || apt-get -qq update
    rm -rf --one-file-system "$2"
    mkdir -p "$2"
    unshare --mount debootstrap --variant=minbase --include=make ${KEYRING:+"--keyring=$KEYRING"} \
        "$1" "$2" "$(mirror)" /usr/share/debootstrap/scripts/sid >"$2.log" 2>&1 || { tail "$2.log" >&2 && false; }
    apt-config dump | grep -i '^Acquire::.*proxy' >"$2/etc/apt/apt.conf.d/proxy" || true
    # Testing's index expires in a week, and a cached mirror may be older. Its signature is still checked.
    echo 'Acquire::Check-Valid-Until "false";' >"$2/etc/apt/apt.conf.d/cached-mirror"
    echo force-unsafe-io >"$2/etc/dpkg/dpkg.cfg.d/unsafe-io"
    printf '#!/bin/sh\nexit 101\n' >"$2/usr/sbin/policy-rc.d" # packages start no service
    chmod +x "$2/usr/sbin/policy-rc.d"
    touch "$2/.made"
}

enter_root() {
    local root=$1 place
    shift
    mount --bind "$root" "$root" # the rig's own namespaces need / to be a mount
    for place in proc sys dev; do mount --rbind "/$place" "$root/$place"; done
    cp /etc/hosts /etc/resolv.conf "$root/etc"
    for (( ; $# > 0; )); do
        place=$1
        shift
        [[ $place != -- ]] || break
        mkdir -p "$root${place##*:}"
        mount --bind "${place%:*}" "$root${place##*:}"
    done
    exec chroot "$root" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 HOME=/root \
        ${http_proxy:+"http_proxy=$http_proxy"} "$@"
}

((EUID == 0)) || { echo 'A Debian root can only be made and entered by root.' >&2 && exit 1; }
case $1 in
make) make_root "${@:2}" ;;
run) exec unshare --mount "$0" inside "${@:2}" ;;
inside) enter_root "${@:2}" ;;
esac
