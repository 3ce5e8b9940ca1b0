/*
 * Uses the cgroup's memory pressure (PSI) if there is any, and otherwise estimates from
 * /proc/vmstat.
 */
#include "memory.h"

#include <fcntl.h>

#include "io/await.h"
#include "io/file.h"
#include "util/text.h"
#include "util/units.h"

/* Below these rates, faults and compaction cannot be where the time goes. */
static const double FAULTS_PER_S = 10;
static const double COMPACTIONS_PER_S = 10;

static void read_node(struct cryo_memory_pressure *now)
{
    char text[16384] = "";

    (void)cryo_file_peek(AT_FDCWD, "/proc/vmstat", text, sizeof text);
    now->refaults = cryo_number_after(text, "\nworkingset_refault ") + /* before Linux 5.9 */
                    cryo_number_after(text, "\nworkingset_refault_file ") +
                    cryo_number_after(text, "\npswpin ");
    now->compactions = cryo_number_after(text, "\ncompact_stall ");
    now->node_oom_kills = cryo_number_after(text, "\noom_kill ");
}

uint64_t cryo_node_refaults(void)
{
    struct cryo_memory_pressure now;

    read_node(&now);
    return now.refaults;
}

/*
 * For a job with no pressure figures. Its page faults are thrashing only if the node is rereading
 * pages that it had dropped, because the first pass over a mapped file faults just as often.
 */
static double estimate_s(const struct cryo_memory_pressure *before,
                         const struct cryo_memory_pressure *now,
                         const struct cryo_processes *processes, const struct cryo_threads *threads,
                         const struct cryo_totals *totals)
{
    if (totals->major_faults >= FAULTS_PER_S * totals->span_s &&
        cryo_increase(before->refaults, now->refaults) >= totals->major_faults / 2)
        return threads->is_faulting ? totals->span_s : processes->system_cpu_s;
    /* MPI's spinning is system time too, but takes no new memory. */
    if (cryo_increase(before->compactions, now->compactions) >=
            COMPACTIONS_PER_S * totals->span_s &&
        processes->minor_faults >= COMPACTIONS_PER_S * totals->span_s &&
        processes->system_cpu_s > totals->cpu_s / 2)
        return processes->system_cpu_s;
    return 0;
}

void cryo_memory_pressure_refresh(struct cryo_memory_pressure *memory,
                                  const struct cryo_cgroup_usage *usage,
                                  const struct cryo_processes *processes,
                                  const struct cryo_threads *threads, struct cryo_sample *sample)
{
    struct cryo_totals *totals = &sample->totals;
    struct cryo_memory_pressure now = *memory;

    now.waited_us = usage->memory_wait_us;
    now.job_oom_kills = usage->oom_kills;
    now.counts_oom_kills = usage->has_oom_kills;
    now.has_counters = true;
    if (!usage->has_memory_wait || !usage->has_oom_kills)
        read_node(&now);
    if (memory->has_counters) {
        const double lost_s = usage->has_memory_wait
                                  ? cryo_increase(memory->waited_us, now.waited_us) / 1e6
                                  : estimate_s(memory, &now, processes, threads, totals);

        totals->memory_s = CRYO_MIN(lost_s, totals->span_s);
    }
    if (usage->has_oom_kills
            ? now.job_oom_kills > memory->job_oom_kills
            : memory->has_counters && now.node_oom_kills > memory->node_oom_kills) {
        now.oom_kill_s = cryo_now_s();
        now.is_oom_kill_certain = usage->has_oom_kills;
    }
    if (usage->memory_limit_bytes && usage->memory_bytes >= usage->memory_limit_bytes / 2)
        cryo_append(sample->memory_limit, sizeof sample->memory_limit, "%s of its limit of %s",
                    cryo_show_size(usage->memory_bytes >> 20).text,
                    cryo_show_size(usage->memory_limit_bytes >> 20).text);
    *memory = now;
}
