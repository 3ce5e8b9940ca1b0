/* The refresh thread, and the lock under which job_submit reads what it has found. */
#include "refresh.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "accounting_feed.h"
#include "filter/crosscheck.h"
#include "filter/snapshot.h"
#include "io/await.h"
#include "io/file.h"
#include "settings_feed.h"
#include "shapes.h"
#include "slurm/compat.h"

enum {
    MAX_SNAPSHOT_BYTES = 64 << 20,
    TICK_US = 100000,
    TICKS_PER_SETTINGS_CHECK = 5,
    FIRST_DESCRIPTORS = 256,
};

/* Between looks at the nodes. The pause doubles while they have time to register. */
static const double MIN_PAUSE_S = 1;
static const double MAX_PAUSE_S = CRYO_OCCUPANCY_PERIOD_S;
static const double ACCOUNTING_PAUSE_S = 15;
/* After this, slurmctld is asked even if it was not seen to listen. */
static const double PATIENCE_S = 30;

/* The writer holds the lock only to swap pointers. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static struct cryo_settings *settings;
static struct cryo_cluster *cluster;
static struct cryo_occupancy *occupancy; /* of that cluster, or NULL */
static struct cryo_accounting *accounting;
static time_t confirmed_stamp = -1;

static atomic_bool active;
static atomic_uint_least64_t gpus_just_asked;

/* After cryo_site_start, only the thread touches these. */
static struct cryo_settings_feed feed;
static char snapshot_path[PATH_MAX];
static char *saved_snapshot;
static bool settings_are_checked;

/* When slurmctld last changed its configuration or a partition. It tells plugins of neither. */
static time_t change_stamp(void)
{
    const time_t conf = __atomic_load_n(&slurm_conf.last_update, __ATOMIC_RELAXED);
    const time_t partitions =
        &last_part_update ? __atomic_load_n(&last_part_update, __ATOMIC_RELAXED) : 0;

    return CRYO_MAX(conf, partitions);
}

void cryo_site_acquire(struct cryo_site *site)
{
    pthread_rwlock_rdlock(&lock);
    *site = (struct cryo_site){.settings = settings,
                               .cluster = cluster,
                               .confirmed = confirmed_stamp == change_stamp(),
                               .occupancy = occupancy,
                               .gpus_just_asked = atomic_load(&gpus_just_asked),
                               .has_accounting = cryo_accounting_is_enforced(),
                               .accounting = accounting};
}

void cryo_site_release(void)
{
    pthread_rwlock_unlock(&lock);
}

void cryo_site_count_gpus(uint64_t gpus)
{
    atomic_fetch_add(&gpus_just_asked, gpus);
}

static void refresh_settings(void)
{
    struct cryo_settings *fresh = cryo_settings_feed_poll(&feed);

    if (!fresh)
        return;
    pthread_rwlock_wrlock(&lock);
    struct cryo_settings *old = settings;
    settings = fresh;
    pthread_rwlock_unlock(&lock);
    cryo_settings_destroy(old);
    settings_are_checked = false;
}

static void save_snapshot(const struct cryo_cluster *fresh)
{
    char *text = cryo_snapshot_write(fresh);

    if (!text || cryo_equal(text, saved_snapshot)) {
        free(text);
        return;
    }
    slurm_info("cryo: %zu node%s of %zu shape%s in %zu partition%s", fresh->node_count,
               cryo_plural(fresh->node_count), fresh->shape_count, cryo_plural(fresh->shape_count),
               fresh->partition_count, cryo_plural(fresh->partition_count));
    if (cryo_file_replace(snapshot_path, text, strlen(text), 0600) != 0) {
        slurm_error("cryo: cannot save %s: %s", snapshot_path, strerror(errno));
        free(text);
        return;
    }
    free(saved_snapshot);
    saved_snapshot = text;
}

static void load_snapshot(void)
{
    struct cryo_error error;
    size_t length = 0;
    char *text = cryo_file_read(snapshot_path, 0, MAX_SNAPSHOT_BYTES, &length);

    if (!text && errno != ENOENT)
        slurm_error("cryo: ignoring %s: %s", snapshot_path, strerror(errno));
    if (text && !(cluster = cryo_snapshot_read(text, length, &error)))
        slurm_error("cryo: ignoring %s: %s", snapshot_path, error.text);
    if (cluster) {
        cluster->counts_memory = slurm_conf.select_type_param & CRYO_SELECT_MEMORY;
        cryo_shapes_shorten(cluster);
    }
    free(text);
}

static void refresh_shapes(time_t stamp)
{
    struct cryo_occupancy *fresh_occupancy = NULL;
    struct cryo_cluster *fresh = cryo_shapes_fetch(&fresh_occupancy);

    if (!fresh) {
        slurm_verbose("cryo: cannot read the node shapes yet: %s", slurm_strerror(errno));
        return;
    }
    if (occupancy)
        cryo_occupancy_follow(fresh_occupancy, fresh, occupancy, cluster);
    pthread_rwlock_wrlock(&lock);
    struct cryo_cluster *old = cluster;
    struct cryo_occupancy *old_occupancy = occupancy;
    cluster = fresh;
    occupancy = fresh_occupancy;
    atomic_store(&gpus_just_asked, 0);
    confirmed_stamp = stamp;
    pthread_rwlock_unlock(&lock);
    cryo_cluster_destroy(old);
    cryo_occupancy_destroy(old_occupancy);
    save_snapshot(fresh);
}

/* Limits that cannot be read again may have changed, so they are then unknown. */
static void refresh_accounting(void)
{
    const bool is_enforced = cryo_accounting_is_enforced();
    struct cryo_accounting *fresh = is_enforced ? cryo_accounting_fetch() : NULL;

    if (is_enforced && !fresh)
        slurm_info("cryo: cannot read the limits, so no job is resized until they can be: %s",
                   slurm_strerror(errno));
    pthread_rwlock_wrlock(&lock);
    struct cryo_accounting *old = accounting;
    accounting = fresh;
    pthread_rwlock_unlock(&lock);
    cryo_accounting_destroy(old);
}

static void log_warning(const char *text, void *unused)
{
    (void)unused;
    slurm_error("cryo: %s", text);
}

static void check_settings(void)
{
    if (settings_are_checked || !settings || confirmed_stamp != change_stamp())
        return;
    cryo_crosscheck(settings, cluster, log_warning, NULL);
    settings_are_checked = true;
}

/* An RPC that comes too early sleeps for a second before it tries again. */
static bool slurmctld_listens(void)
{
    for (int fd = 0; fd < FIRST_DESCRIPTORS; fd++) {
        int listening = 0;
        socklen_t size = sizeof listening;

        if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening)
            return true;
    }
    return false;
}

static void *keep_fresh(void *unused)
{
    const double patient_until_s = cryo_now_s() + PATIENCE_S;
    double pause_s = MIN_PAUSE_S;
    double due_s = 0;
    double accounting_due_s = 0;
    time_t seen_stamp = -1;
    bool answers = false;

    for (unsigned tick = 1;; tick++, usleep(TICK_US)) {
        if (!atomic_load(&active))
            continue;
        if (tick % TICKS_PER_SETTINGS_CHECK == 0)
            refresh_settings();
        check_settings();
        answers = answers || slurmctld_listens() || cryo_now_s() > patient_until_s;

        const time_t stamp = change_stamp();
        if (!answers || (stamp == seen_stamp && cryo_now_s() < due_s))
            continue;
        /* The stamp counts whole seconds, so a change is always followed by a second look. */
        pause_s = stamp != seen_stamp ? MIN_PAUSE_S : CRYO_MIN(pause_s * 2, MAX_PAUSE_S);
        if (stamp != seen_stamp || !accounting || cryo_now_s() >= accounting_due_s) {
            accounting_due_s = cryo_now_s() + ACCOUNTING_PAUSE_S;
            refresh_accounting();
        }
        seen_stamp = stamp;
        refresh_shapes(stamp);
        due_s = cryo_now_s() + pause_s;
    }
    return unused;
}

static void start_once(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;

    snprintf(snapshot_path, sizeof snapshot_path, "%s/cryo_shapes.json",
             slurm_conf.state_save_location);
    cryo_settings_feed_open(&feed, slurm_conf.slurm_conf, slurm_conf.state_save_location);
    refresh_settings();
    load_snapshot();

    /* slurmctld's signals belong to its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&thread, NULL, keep_fresh, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        slurm_error("cryo: cannot start a thread, so shapes and settings will not be refreshed: %s",
                    strerror(failure));
        return;
    }
    pthread_setname_np(thread, "cryo-refresh");
    pthread_detach(thread);
}

void cryo_site_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    atomic_store(&active, true);
    pthread_once(&once, start_once);
}

/*
 * Slurm 22.05 unloads a plugin while it holds the locks that the thread's RPC may be waiting for,
 * so joining could deadlock. The thread idles instead, and -z nodelete keeps its code mapped.
 */
void cryo_site_stop(void)
{
    atomic_store(&active, false);
}
