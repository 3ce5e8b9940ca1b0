/* Takes a job's memory from its cgroup, or failing that adds up its processes. */
#include "footprint.h"

#include <unistd.h>

#include "io/await.h"
#include "memory.h"
#include "util/units.h"

static const double KB = 1024;

/*
 * Reading PSS is slow. It is repeated after this much change, or a pause of that many times its
 * cost.
 */
static const double CHECK_GROWTH = 1.1;
static const double CHECK_PAUSE_FACTOR = 10000;
static const double CHECK_DEADLINE_S = 0.5;

struct check {
    pid_t pids[512];
    size_t count;
    double resident_kb;
    double proportional_kb;
};

static void read_pss(void *argument)
{
    struct check *check = argument;
    char text[2048];

    for (size_t i = 0; i < check->count; i++) {
        const pid_t pid = check->pids[i];

        if (cryo_proc_peek(pid, 0, "smaps_rollup", text, sizeof text) <= 0 ||
            !strstr(text, "Pss_Anon:"))
            continue;
        check->proportional_kb +=
            (double)(cryo_number_after(text, "Pss_Anon:") + cryo_number_after(text, "Pss_Shmem:"));
        (void)cryo_proc_peek(pid, 0, "status", text, sizeof text);
        check->resident_kb +=
            (double)(cryo_number_after(text, "RssAnon:") + cryo_number_after(text, "RssShmem:"));
    }
}

/* The RSS of each forked worker includes the pages that it shares with its parent. */
static double pss_ratio_of(struct cryo_footprint *footprint, struct check *check, double sum_mb)
{
    const double started_s = cryo_now_s();

    if (sum_mb > CHECK_GROWTH * footprint->checked_mb ||
        sum_mb < footprint->checked_mb / CHECK_GROWTH || started_s >= footprint->next_check_s) {
        const bool is_done = cryo_timed_call_run(&footprint->timed_call, read_pss, check,
                                                 sizeof *check, CHECK_DEADLINE_S);

        footprint->pss_ratio =
            is_done && check->resident_kb > 0 ? check->proportional_kb / check->resident_kb : 1;
        footprint->checked_mb = sum_mb;
        footprint->next_check_s = started_s + CHECK_PAUSE_FACTOR * (cryo_now_s() - started_s);
    }
    return CRYO_MIN(footprint->pss_ratio, 1);
}

static void read_processes(struct cryo_footprint *footprint, const struct cryo_processes *processes,
                           bool has_cgroup, double ram_cache_mb, struct cryo_levels *levels)
{
    struct check check = {.count = 0};
    char text[2048];
    double sum_mb = 0;
    double largest_mb = 0;

    CRYO_EACH_ACTIVE (process, processes) {
        if (cryo_proc_peek(process->pid, 0, "status", text, sizeof text) <= 0 ||
            !strstr(text, "RssAnon:"))
            continue;

        const double shared_mb = (double)cryo_number_after(text, "RssShmem:") / KB;
        const double cached_mb = CRYO_MIN(shared_mb, ram_cache_mb);
        const double mapped_mb = (double)cryo_number_after(text, "RssFile:") / KB + cached_mb;
        const double own_mb =
            (double)cryo_number_after(text, "RssAnon:") / KB + shared_mb - cached_mb;
        levels->mapped_mb = CRYO_MAX(levels->mapped_mb, mapped_mb);
        largest_mb = CRYO_MAX(largest_mb, own_mb);
        sum_mb += own_mb;
        if (check.count < CRYO_COUNT(check.pids))
            check.pids[check.count++] = process->pid;
    }
    if (has_cgroup || check.count == 0)
        return;

    /* Where one process is nearly all of it, sharing cannot matter. */
    const bool may_share = sum_mb > 1.05 * largest_mb + 16;
    levels->memory_mb =
        may_share ? CRYO_MAX(sum_mb * pss_ratio_of(footprint, &check, sum_mb), largest_mb) : sum_mb;
}

void cryo_footprint_read(struct cryo_footprint *footprint, const struct cryo_processes *processes,
                         double ram_cache_mb, const struct cryo_totals *totals,
                         struct cryo_levels *levels)
{
    const struct cryo_cgroup_memory held = cryo_cgroup_memory(processes->cgroup);
    const uint64_t refaults = held.has_refaults ? held.refaults : cryo_node_refaults();

    read_processes(footprint, processes, held.is_known, ram_cache_mb, levels);
    if (held.is_known) {
        const double shared_mb = (double)held.shared_bytes / CRYO_MB;

        levels->memory_mb =
            (double)held.anonymous_bytes / CRYO_MB + CRYO_MAX(shared_mb - ram_cache_mb, 0);
        levels->page_cache_mb = CRYO_MAX((double)held.file_bytes / CRYO_MB - shared_mb, 0);
    }
    /* The node's count covers all jobs, so blame this one for no more than it has read. */
    if (footprint->has_refaults || held.has_refaults) {
        const double bytes = cryo_increase(footprint->refaults, refaults) * (double)getpagesize();

        levels->reread_bytes = held.has_refaults ? bytes : CRYO_MIN(bytes, totals->storage_bytes);
    }
    footprint->refaults = refaults;
    footprint->has_refaults = true;
}
