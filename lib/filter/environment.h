/* sbatch describes the request in the job's environment, and srun reads it back from there. */
#ifndef CRYO_FILTER_ENVIRONMENT_H
#define CRYO_FILTER_ENVIRONMENT_H

#include "filter/decide.h"

enum cryo_edit_kind {
    CRYO_EDIT_SET,
    CRYO_EDIT_UPDATE, /* only if the variable is there */
    CRYO_EDIT_UNSET,
    CRYO_EDIT_AT_LAUNCH, /* no edit: Slurm will set it, as it would not have without us */
};

struct cryo_env_edit {
    enum cryo_edit_kind kind;
    const char *name;
    const char *value;
    uint64_t stock_count; /* what Slurm would have set it to at launch, if that is known; or 0 */
};

/* No name occurs twice. */
struct cryo_env_edits {
    size_t count;
    struct cryo_env_edit edit[32];
    bool overflowed; /* so they are incomplete, and must not be applied */
    size_t used;
    char values[1024];
};

/*
 * The edits that tell the node what was found, and make the variables agree with `given`.
 * log_line, if not NULL, is for the job's log, and must outlive the edits.
 */
void cryo_environment_edits(const struct cryo_request *asked, const struct cryo_decision *decision,
                            const char *log_line, struct cryo_env_edits *edits);

/* Adds an edit, or with CRYO_EDIT_UNSET ignores value. */
void cryo_environment_add(struct cryo_env_edits *edits, enum cryo_edit_kind kind, const char *name,
                          const char *value);

#endif
