/*
 * Edits to a batch job's environment. sbatch copies the request into SLURM_* variables and srun
 * reads them back, so they must change when the request does.
 */
#ifndef CRYO_FILTER_ENVIRONMENT_H
#define CRYO_FILTER_ENVIRONMENT_H

#include "filter/decide.h"

enum cryo_edit_kind {
    CRYO_EDIT_SET,
    CRYO_EDIT_UPDATE, /* only if the variable is there */
    CRYO_EDIT_UNSET,
    CRYO_EDIT_AT_LAUNCH, /* no edit: Slurm will set it at launch, because of our change */
};

struct cryo_env_edit {
    enum cryo_edit_kind kind;
    const char *name;
    const char *value;
    uint64_t unfiltered_value; /* its value at launch without the filter, if known; or 0 */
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
 * Fills in the edits that pass the decision on to the nodes and make the SLURM_* variables match
 * the new request. log_line may be NULL, and must outlive the edits.
 */
void cryo_environment_edits(const struct cryo_request *asked, const struct cryo_decision *decision,
                            const char *log_line, struct cryo_env_edits *edits);

/* Adds an edit, with a copy of value. */
void cryo_environment_add(struct cryo_env_edits *edits, enum cryo_edit_kind kind, const char *name,
                          const char *value);

#endif
