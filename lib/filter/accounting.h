/*
 * The users, associations and QOSes of Slurm's accounting database. The tables are read-only once
 * they are finished, and a lookup is a binary search.
 */
#ifndef CRYO_FILTER_ACCOUNTING_H
#define CRYO_FILTER_ACCOUNTING_H

#include <sys/types.h>

#include "filter/limits.h"

/* The uid of an association that belongs to an account and not to a user. */
#define CRYO_NO_USER ((uid_t)-1)

struct cryo_association {
    uint32_t id;
    uint32_t parent_id;
    uid_t uid;
    const char *account;
    const char *partition;   /* NULL for all */
    const char *default_qos; /* for a job with no --qos */
    struct cryo_limits limits;
};

struct cryo_qos {
    const char *name;
    double limit_factor; /* it multiplies the association's limits; 0 if unset */
    double usage_factor; /* it multiplies a job's TRES-minutes */
    struct cryo_limits limits;
};

struct cryo_accounting;

/*
 * Create the tables, add records in any order, then finish them. Arguments are copied, and NULL or
 * -1 means out of memory. enforces_limits is false if Slurm only requires associations.
 */
struct cryo_accounting *cryo_accounting_create(bool enforces_limits);
int cryo_accounting_add_user(struct cryo_accounting *accounting, uid_t uid,
                             const char *default_account);
int cryo_accounting_add_association(struct cryo_accounting *accounting,
                                    const struct cryo_association *association);
int cryo_accounting_add_qos(struct cryo_accounting *accounting, const struct cryo_qos *qos);
void cryo_accounting_finish(struct cryo_accounting *accounting);
void cryo_accounting_destroy(struct cryo_accounting *accounting);

bool cryo_accounting_enforces_limits(const struct cryo_accounting *accounting);

/* The association that Slurm would use, or NULL. A NULL account means the default one. */
const struct cryo_association *cryo_accounting_association(const struct cryo_accounting *accounting,
                                                           uid_t uid, const char *account,
                                                           const char *partition);

const struct cryo_qos *cryo_accounting_qos(const struct cryo_accounting *accounting,
                                           const char *name);

#endif
