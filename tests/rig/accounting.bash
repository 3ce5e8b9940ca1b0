# A real MariaDB and slurmdbd for a cluster of cluster.bash, on the last two of its ports.

DATABASE_OPTIONS=(--innodb-buffer-pool-size=64M --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0
    --innodb-use-native-aio=0 --debug-no-sync --skip-name-resolve)

database_port() {
    echo $(($(controller_port) + 18))
}

slurmdbd_port() {
    echo $(($(controller_port) + 19))
}

# write_slurmdbd_conf PASSWORD
write_slurmdbd_conf() {
    cat <<CONF
AuthInfo=socket=$CLUSTER/run/munge.sock
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=$(slurmdbd_port)
SlurmUser=$(id -un)
PidFile=$CLUSTER/run/dbd.pid
LogFile=$CLUSTER/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=$(database_port)
StorageUser=slurm
StoragePass=$1
CONF
}

# write_database_setup PASSWORD
# slurmdbd would make the database itself, but MariaDB 11.8's library cannot reuse the connection that found none.
write_database_setup() {
    echo 'CREATE DATABASE IF NOT EXISTS slurm_acct_db;'
    echo "CREATE USER IF NOT EXISTS slurm@'127.0.0.1' IDENTIFIED BY '$1';"
    echo "GRANT ALL ON slurm_acct_db.* TO slurm@'127.0.0.1';"
}

# Between cluster_create and cluster_boot. The cluster will enforce associations, QOSes and their limits.
accounting_create() {
    local password
    password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
    cat >>"$SLURM_CONF" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$(slurmdbd_port)
AccountingStoragePass=$CLUSTER/run/munge.sock
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
CONF
    (
        umask 077
        mkdir "$CLUSTER/database"
        write_slurmdbd_conf "$password" >"$CLUSTER/slurmdbd.conf"
        write_database_setup "$password" >"$CLUSTER/database/setup.sql"
    )
    mariadb-install-db --no-defaults --datadir="$CLUSTER/database/data" --tmpdir="$CLUSTER/database" \
        --skip-test-db "${DATABASE_OPTIONS[@]}" >"$CLUSTER/log/mariadb.log" 2>&1 || show_failure mariadb
}

has_accounting() {
    [[ -e $CLUSTER/slurmdbd.conf ]]
}

# show_failure LOG-NAME
show_failure() {
    tail "$CLUSTER/log/$1.log" >&2
    return 1
}

database_start() {
    setsid --fork mariadbd --no-defaults --user="$(id -un)" --datadir="$CLUSTER/database/data" \
        --tmpdir="$CLUSTER/database" --socket="$CLUSTER/database/socket" --pid-file="$CLUSTER/run/mariadb.pid" \
        --bind-address=127.0.0.1 --port="$(database_port)" --init-file="$CLUSTER/database/setup.sql" \
        "${DATABASE_OPTIONS[@]}" </dev/null >>"$CLUSTER/log/mariadb.log" 2>&1 3>&-
    wait_until 180 database_answers || show_failure mariadb
}

database_answers() {
    mariadb --no-defaults --socket="$CLUSTER/database/socket" --user="$(id -un)" -e 'DO 1' 2>/dev/null
}

slurmdbd_answers() {
    port_listens "$(slurmdbd_port)" && sacctmgr -n list cluster >/dev/null 2>&1
}

slurmdbd_start() {
    slurmdbd 3>&- && wait_until 180 slurmdbd_answers || show_failure slurmdbd || return
    [[ -n $(exposed_addresses) ]] || return 0
    echo "slurmdbd or MariaDB listens beyond loopback, so both are being stopped: $(exposed_addresses)" >&2
    accounting_stop
    return 1
}

slurmdbd_stop() {
    stop_daemons "$CLUSTER/run/dbd.pid"
}

# accounts SACCTMGR-ARGUMENT...   Makes the change without asking, and prints only if it fails.
accounts() {
    local output
    output=$(sacctmgr --immediate "$@" 2>&1) && return
    echo "sacctmgr $*: $output" >&2
    return 1
}

# add_account NAME [SETTING...]   An account for the jobs' user, whose association gets the settings.
add_account() {
    accounts add account "$1" && accounts add user "$(job_user)" Account="$1" "${@:2}"
}

# add_qos NAME [SETTING...]   A QOS that the jobs' user may name under the account `lab`.
add_qos() {
    accounts add qos "$@" && accounts modify user "$(job_user)" where Account=lab set QOS+="$1"
}

# slurmdbd sends a message in two writes, and the second waits 40 ms for a delayed ACK.
acknowledge_at_once() {
    ! has_own_namespaces || ip route replace local 127.0.0.1 dev lo table local src 127.0.0.1 quickack 1 || true
}

# The jobs' user begins with the default account `lab`, which has no limits.
accounting_start() {
    acknowledge_at_once
    database_start && slurmdbd_start || return
    [[ -z $(sacctmgr -n list account lab) ]] || return 0
    accounts add cluster "$(sed -n 's/^ClusterName=//p' "$SLURM_CONF")" && add_account lab
}

accounting_stop() {
    local failed=0
    slurmdbd_stop || failed=1
    stop_daemons "$CLUSTER/run/mariadb.pid" || failed=1
    return "$failed"
}

# cluster_start_with_accounting NAME stock|cryo|filter|spank LAYOUT [COMMAND...]
# COMMAND fills the database before slurmctld starts, which is quicker, and which a partition's QOS needs.
cluster_start_with_accounting() {
    cluster_create "${@:1:3}" && accounting_create && cluster_boot "${@:4}"
}
