#include "cache.h"

#include <fts.h>
#include <sys/statvfs.h>

#include "io/await.h"

/* A count waits for this many times its cost; or for that many, if the filesystem has filled. */
static const double RARITY = 2000;
static const double RARITY_WHILE_FILLING = 100;
static const double FILLED_MB = 4;
static const double DEADLINE_S = 2;
static const double LAST_DEADLINE_S = 0.08;

/* With no size to go by, a filesystem is full at this much room. */
static const double LEAST_ROOM_MB = 64;

struct topology {
    char path[PATH_MAX];
    double held_mb;
    double room_mb; /* comes as it was at the last count */
    bool is_due;
    bool is_known;
};

static void survey_cache(void *argument)
{
    struct topology *topology = argument;
    char *const roots[] = {topology->path, NULL};
    struct statvfs space;

    if (statvfs(topology->path, &space) != 0)
        return;

    const double room_mb = (double)space.f_bavail * (double)space.f_frsize / CRYO_MB;
    if (!topology->is_due && room_mb > topology->room_mb - FILLED_MB &&
        room_mb < topology->room_mb + FILLED_MB)
        return;
    topology->room_mb = room_mb;

    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry = NULL; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            topology->held_mb += (double)entry->fts_statp->st_blocks * 512 / CRYO_MB /
                                 (double)CRYO_MAX(entry->fts_statp->st_nlink, 1);
    topology->is_known = tree && fts_close(tree) == 0;
}

static void warn(struct cryo_cache_gauge *gauge, struct cryo_job_log *job_log, double room_mb)
{
    const struct cryo_watchdog_args *args = job_log->writer.args;
    const double reserved_mb = (double)args->cache_mb;
    const struct cryo_shown held = cryo_show_about(gauge->held_mb);

    if (args->cache_mb && gauge->held_mb > reserved_mb + 1 && !gauge->has_said_over) {
        gauge->has_said_over = true;
        cryo_job_log_say(
            job_log,
            "the RAM cache holds %s, past the %s reserved for it. The rest comes out of "
            "the job's own memory; raise --cryo-cache",
            held.text, cryo_show_size(args->cache_mb).text);
    }
    if (!gauge->has_said_room &&
        (args->cache_mb ? gauge->held_mb + room_mb + 1 < reserved_mb : room_mb < LEAST_ROOM_MB)) {
        gauge->has_said_room = true;
        cryo_job_log_say(job_log,
                         "the cache holds %s, and the filesystem of %s has room for only %s more",
                         held.text, args->cache, cryo_show_about(room_mb).text);
    }
}

void cryo_cache_gauge_read(struct cryo_cache_gauge *gauge, struct cryo_job_log *job_log,
                           bool is_last)
{
    const double started_s = cryo_now_s();
    const double since_s = started_s - gauge->counted_s;
    struct topology topology = {.room_mb = gauge->room_mb,
                                .is_due = since_s >= RARITY * gauge->cost_s};

    if (!job_log->writer.args->cache[0] ||
        (!is_last && since_s < RARITY_WHILE_FILLING * gauge->cost_s))
        return;
    cryo_copy(topology.path, sizeof topology.path, job_log->writer.args->cache);

    const bool is_done =
        cryo_timed_call_run(&gauge->timed_call, survey_cache, &topology, sizeof topology,
                            is_last ? LAST_DEADLINE_S : DEADLINE_S);
    if (!is_done || topology.is_known) {
        gauge->counted_s = started_s;
        gauge->cost_s = cryo_now_s() - started_s;
    }
    if (!is_done || !topology.is_known)
        return;
    gauge->room_mb = topology.room_mb;
    gauge->is_measured = true;
    gauge->held_mb = topology.held_mb;
    gauge->peak_mb = CRYO_MAX(gauge->peak_mb, topology.held_mb);
    warn(gauge, job_log, topology.room_mb);
}
