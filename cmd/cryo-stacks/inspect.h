/* The two questions that the watchdog asks of a job's threads. Each answer is a JSON object. */
#ifndef CRYO_STACKS_INSPECT_H
#define CRYO_STACKS_INSPECT_H

#include <jansson.h>

#include "unwind.h"

struct cryo_target {
    struct cryo_unwinder *unwinder;
    pid_t tid;
    uint64_t call_site; /* of the wait that it was last seen in */
};

/* Do they all stay in MPI or CUDA waits? Gives "look", an enum cryo_stack_state, and "waiting_in".
 */
json_t *cryo_inspect_state(struct cryo_target *targets, size_t count, double budget_s);

/* Where are they? Gives "stacks". Either answer may also have "forbidden". */
json_t *cryo_inspect_stacks(struct cryo_target *targets, size_t count, double budget_s);

#endif
