/* The keys under which a trace stores a sample. docs/report.md lists them. */
#include "judge/sample.h"

#define TOTAL(key, member) CRYO_FIELD(key, cryo_totals, member, NUMBER)
#define MEMBER(key, member, kind) CRYO_FIELD(key, cryo_sample, member, kind)

const struct cryo_field cryo_totals_fields[] = {
    TOTAL("span_s", span_s),
    TOTAL("cpu_s", cpu_s),
    TOTAL("wait_s", wait_s),
    TOTAL("side_cpu_s", other_cpu_s),
    TOTAL("memory_s", memory_s),
    TOTAL("gpu_s", gpu_s),
    TOTAL("major_faults", major_faults),
    TOTAL("written_bytes", written_bytes),
    TOTAL("followed_bytes", followed_bytes),
    TOTAL("received_bytes", received_bytes),
    TOTAL("storage_bytes", storage_bytes),
    TOTAL("runnable_s", runnable_s),
    TOTAL("blocked_s", blocked_s),
    TOTAL("stirring_s", light_activity_s),
    TOTAL("unreadable_s", unreadable_s),
    TOTAL("gpu_unknown_s", gpu_unknown_s),
    TOTAL("gpu_lost_s", gpu_lost_s),
    {0},
};
_Static_assert(CRYO_COUNT(cryo_totals_fields) - 1 == sizeof(struct cryo_totals) / sizeof(double),
               "a total is missing from the table");

const struct cryo_field cryo_sample_fields[] = {
    MEMBER("processes", processes, COUNT),
    MEMBER("busy_threads", busy_threads, COUNT),
    MEMBER("cores", cores, COUNT),
    MEMBER("gpus", gpus, COUNT),
    MEMBER("look", stack_state, COUNT),
    MEMBER("progress", progress, FLAG),
    MEMBER("suspended", suspended, FLAG),
    MEMBER("is_idle_by_design", is_idle_by_design, FLAG),
    MEMBER("last_line", last_line, TEXT),
    MEMBER("waiting_in", waiting_in, TEXT),
    MEMBER("blocked_on", blocked_on, TEXT),
    MEMBER("stopped", stopped, TEXT),
    MEMBER("lost_rank", lost_rank, TEXT),
    MEMBER("lost_gpu", lost_gpu, TEXT),
    MEMBER("gpu_problem", gpu_problem, TEXT),
    MEMBER("neighbour", neighbour, TEXT),
    MEMBER("memory_limit", memory_limit, TEXT),
    MEMBER("last_line_withheld", last_line_withheld, TEXT),
    {0},
};

void cryo_totals_add(struct cryo_totals *sum, const struct cryo_totals *more)
{
    for (const struct cryo_field *field = cryo_totals_fields; field->name; field++)
        *(double *)(void *)((char *)sum + field->offset) +=
            *(const double *)(const void *)((const char *)more + field->offset);
}
