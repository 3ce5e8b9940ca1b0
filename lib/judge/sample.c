#include "judge/sample.h"

#define TOTAL(member) CRYO_FIELD(cryo_totals, member, NUMBER)
#define MEMBER(member, kind) CRYO_FIELD(cryo_sample, member, kind)

const struct cryo_field cryo_totals_fields[] = {
    TOTAL(span_s),         TOTAL(cpu_s),         TOTAL(wait_s),
    TOTAL(side_cpu_s),     TOTAL(memory_s),      TOTAL(gpu_s),
    TOTAL(major_faults),   TOTAL(written_bytes), TOTAL(followed_bytes),
    TOTAL(received_bytes), TOTAL(storage_bytes), TOTAL(runnable_s),
    TOTAL(blocked_s),      TOTAL(stirring_s),    TOTAL(unreadable_s),
    TOTAL(gpu_unknown_s),  TOTAL(gpu_lost_s),    {0},
};
_Static_assert(CRYO_COUNT(cryo_totals_fields) - 1 == sizeof(struct cryo_totals) / sizeof(double),
               "a total is missing from the table");

const struct cryo_field cryo_sample_fields[] = {
    MEMBER(processes, COUNT),
    MEMBER(busy_threads, COUNT),
    MEMBER(cores, COUNT),
    MEMBER(gpus, COUNT),
    MEMBER(look, COUNT),
    MEMBER(progress, FLAG),
    MEMBER(suspended, FLAG),
    MEMBER(is_idle_by_design, FLAG),
    MEMBER(last_line, TEXT),
    MEMBER(waiting_in, TEXT),
    MEMBER(blocked_on, TEXT),
    MEMBER(stopped, TEXT),
    MEMBER(lost_rank, TEXT),
    MEMBER(lost_gpu, TEXT),
    MEMBER(gpu_problem, TEXT),
    MEMBER(neighbour, TEXT),
    MEMBER(memory_limit, TEXT),
    MEMBER(last_line_withheld, TEXT),
    {0},
};

void cryo_totals_add(struct cryo_totals *sum, const struct cryo_totals *more)
{
    for (const struct cryo_field *field = cryo_totals_fields; field->name; field++)
        *(double *)(void *)((char *)sum + field->offset) +=
            *(const double *)(const void *)((const char *)more + field->offset);
}
