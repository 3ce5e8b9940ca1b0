/* Walks the cache directory to add up its files, as du does. */
#include "cache_size.h"

#include <fts.h>
#include <sys/statvfs.h>

#include "io/await.h"

/* The pause between walks, as a multiple of the time that a walk takes. */
static const double PAUSE_FACTOR = 2000;
static const double SHORT_PAUSE_FACTOR = 100; /* if the free space has changed by CHANGE_MB */
static const double CHANGE_MB = 4;
static const double DEADLINE_S = 2;
static const double LAST_DEADLINE_S = 0.08;

/* For a cache with no reserved size, a filesystem with less free space than this is full. */
static const double MIN_FREE_MB = 64;

struct walk {
    char path[PATH_MAX];
    double used_mb;
    double free_mb; /* starts as it was at the last walk */
    bool is_due;
    bool is_complete;
};

static void walk_cache(void *argument)
{
    struct walk *walk = argument;
    char *const roots[] = {walk->path, NULL};
    struct statvfs space;

    if (statvfs(walk->path, &space) != 0)
        return;

    const double free_mb = (double)space.f_bavail * (double)space.f_frsize / CRYO_MB;
    if (!walk->is_due && free_mb > walk->free_mb - CHANGE_MB && free_mb < walk->free_mb + CHANGE_MB)
        return;
    walk->free_mb = free_mb;

    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry = NULL; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            walk->used_mb += (double)entry->fts_statp->st_blocks * 512 / CRYO_MB /
                             (double)CRYO_MAX(entry->fts_statp->st_nlink, 1);
    walk->is_complete = tree && fts_close(tree) == 0;
}

static void warn(struct cryo_cache_size *size, struct cryo_job_log *job_log)
{
    const struct cryo_watchdog_args *args = job_log->args;
    const double reserved_mb = (double)args->cache_mb;
    const struct cryo_shown used = cryo_show_about(size->used_mb);
    const bool is_full = args->cache_mb ? size->used_mb + size->free_mb + 1 < reserved_mb
                                        : size->free_mb < MIN_FREE_MB;

    if (args->cache_mb && size->used_mb > reserved_mb + 1 &&
        cryo_first_time(&size->has_warned_over))
        cryo_job_log_print(
            job_log,
            "the RAM cache holds %s, past the %s reserved for it. The rest comes out of "
            "the job's own memory; raise --cryo-cache",
            used.text, cryo_show_size(args->cache_mb).text);
    if (is_full && cryo_first_time(&size->has_warned_full))
        cryo_job_log_print(job_log,
                           "the cache holds %s, and the filesystem of %s has room for only %s more",
                           used.text, args->cache, cryo_show_about(size->free_mb).text);
}

void cryo_cache_size_refresh(struct cryo_cache_size *size, struct cryo_job_log *job_log,
                             bool is_last)
{
    const double started_s = cryo_now_s();
    const double since_s = started_s - size->measured_s;
    struct walk walk = {.free_mb = size->free_mb, .is_due = since_s >= PAUSE_FACTOR * size->cost_s};

    if (!job_log->args->cache[0] || (!is_last && since_s < SHORT_PAUSE_FACTOR * size->cost_s))
        return;
    cryo_copy(walk.path, sizeof walk.path, job_log->args->cache);

    const bool is_done = cryo_timed_call_run(&size->timed_call, walk_cache, &walk, sizeof walk,
                                             is_last ? LAST_DEADLINE_S : DEADLINE_S);
    if (!is_done || walk.is_complete) {
        size->measured_s = started_s;
        size->cost_s = cryo_now_s() - started_s;
    }
    if (!walk.is_complete)
        return;
    size->is_measured = true;
    size->free_mb = walk.free_mb;
    size->used_mb = walk.used_mb;
    size->peak_mb = CRYO_MAX(size->peak_mb, walk.used_mb);
    warn(size, job_log);
}
