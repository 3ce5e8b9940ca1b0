/* Converts slurmctld's copy of the accounting database. slurmdbd itself is never asked. */
#include "load.h"

#include <errno.h>
#include <slurm/slurmdb.h>
#include <stdlib.h>

#include "slurm/compat.h"

struct reader {
    const assoc_mgr_info_msg_t *info;
    struct cryo_accounting *accounting;
    uint32_t root_qos_id;   /* the cluster's default, or 0 */
    const char **qos_names; /* by id */
    uint32_t qos_id_count;
};

static unsigned enforced(void)
{
    return __atomic_load_n(&slurm_conf.accounting_storage_enforce, __ATOMIC_RELAXED);
}

bool cryo_accounting_is_enforced(void)
{
    return enforced() & (CRYO_ENFORCE_ASSOCIATIONS | CRYO_ENFORCE_LIMITS);
}

/* values has an entry for each TRES. A limit given as a percentage is taken to allow no change. */
static void add_limits(const struct reader *reader, struct cryo_limits *limits,
                       enum cryo_limit_kind kind, const uint64_t *values, bool are_percentages)
{
    const uint64_t strictest = kind == CRYO_LIMIT_MINIMUM ? CRYO_NO_LIMIT : 0;

    for (uint32_t i = 0; values && i < reader->info->tres_cnt; i++)
        if (values[i] < NO_VAL64 && reader->info->tres_names[i])
            cryo_limits_add(limits, kind, reader->info->tres_names[i],
                            are_percentages ? strictest : values[i]);
}

static int add_qos(const void *item, void *argument)
{
    const slurmdb_qos_rec_t *record = item;
    struct reader *reader = argument;
    const struct {
        enum cryo_limit_kind kind;
        const uint64_t *values;
    } all[] = {
        {CRYO_LIMIT_MINIMUM, record->min_tres_pj_ctld},
        {CRYO_LIMIT_PER_JOB, record->max_tres_pj_ctld},
        {CRYO_LIMIT_PER_NODE, record->max_tres_pn_ctld},
        {CRYO_LIMIT_SHARED, record->grp_tres_ctld},
        {CRYO_LIMIT_SHARED, record->max_tres_pu_ctld},
        {CRYO_LIMIT_SHARED, record->max_tres_pa_ctld},
        {CRYO_LIMIT_SHARED_MINUTES, record->grp_tres_mins_ctld},
        {CRYO_LIMIT_SHARED_MINUTES, record->grp_tres_run_mins_ctld},
        {CRYO_LIMIT_JOB_MINUTES, record->max_tres_mins_pj_ctld},
        {CRYO_LIMIT_SHARED_MINUTES, record->max_tres_run_mins_pu_ctld},
        {CRYO_LIMIT_SHARED_MINUTES, record->max_tres_run_mins_pa_ctld},
    };
    struct cryo_qos qos = {record->name, record->limit_factor, record->usage_factor,
                           cryo_limits_none()};

    for (size_t i = 0; i < CRYO_COUNT(all); i++)
        add_limits(reader, &qos.limits, all[i].kind, all[i].values,
                   record->flags & CRYO_QOS_IS_RELATIVE);
    reader->qos_names[record->id] = record->name;
    return cryo_accounting_add_qos(reader->accounting, &qos);
}

static int read_id(const void *text, void *id)
{
    *(unsigned long *)id = strtoul(text, NULL, 10);
    return 0;
}

/* As Slurm chooses it: its own default, else its only QOS, else the cluster's default. */
static const char *default_qos(const struct reader *reader, const slurmdb_assoc_rec_t *record)
{
    const bool has_one = record->qos_list && slurm_list_count(record->qos_list) == 1;
    unsigned long id = record->def_qos_id < NO_VAL ? record->def_qos_id : 0;

    if (id == 0 && has_one)
        cryo_slurm_list_each(record->qos_list, read_id, &id);
    else if (id == 0)
        id = reader->root_qos_id;
    return id < reader->qos_id_count && reader->qos_names[id] ? reader->qos_names[id] : "normal";
}

static int add_association(const void *item, void *argument)
{
    const slurmdb_assoc_rec_t *record = item;
    const struct reader *reader = argument;
    const uint32_t others[] = {record->grp_jobs, record->grp_submit_jobs, record->grp_wall,
                               record->max_jobs, record->max_submit_jobs, record->max_wall_pj};
    struct cryo_association association = {
        .id = record->id,
        .parent_id = record->parent_id,
        .uid = record->user ? record->uid : CRYO_NO_USER,
        .account = record->acct,
        .partition = record->partition,
        .default_qos = default_qos(reader, record),
        .limits = cryo_limits_none(),
    };
    struct cryo_limits *limits = &association.limits;

    add_limits(reader, limits, CRYO_LIMIT_PER_JOB, record->max_tres_ctld, false);
    add_limits(reader, limits, CRYO_LIMIT_PER_NODE, record->max_tres_pn_ctld, false);
    add_limits(reader, limits, CRYO_LIMIT_SHARED, record->grp_tres_ctld, false);
    add_limits(reader, limits, CRYO_LIMIT_SHARED_MINUTES, record->grp_tres_mins_ctld, false);
    add_limits(reader, limits, CRYO_LIMIT_SHARED_MINUTES, record->grp_tres_run_mins_ctld, false);
    add_limits(reader, limits, CRYO_LIMIT_JOB_MINUTES, record->max_tres_mins_ctld, false);
    add_limits(reader, limits, CRYO_LIMIT_SHARED_MINUTES, record->max_tres_run_mins_ctld, false);
    for (size_t i = 0; i < CRYO_COUNT(others); i++)
        limits->any |= others[i] < NO_VAL;
    return cryo_accounting_add_association(reader->accounting, &association);
}

static int add_user(const void *item, void *argument)
{
    const slurmdb_user_rec_t *record = item;
    const struct reader *reader = argument;

    return cryo_accounting_add_user(reader->accounting, record->uid, record->default_acct);
}

static int count_qos_ids(const void *item, void *argument)
{
    struct reader *reader = argument;

    reader->qos_id_count =
        CRYO_MAX(reader->qos_id_count, ((const slurmdb_qos_rec_t *)item)->id + 1);
    return 0;
}

static int find_root_qos(const void *item, void *argument)
{
    const slurmdb_assoc_rec_t *record = item;

    if (record->parent_id == 0 && record->def_qos_id < NO_VAL)
        ((struct reader *)argument)->root_qos_id = record->def_qos_id;
    return 0;
}

static struct cryo_accounting *build(const assoc_mgr_info_msg_t *info)
{
    struct reader reader = {.info = info,
                            .accounting = cryo_accounting_create(enforced() & CRYO_ENFORCE_LIMITS)};

    cryo_slurm_list_each(info->qos_list, count_qos_ids, &reader);
    cryo_slurm_list_each(info->assoc_list, find_root_qos, &reader);
    reader.qos_names = calloc((size_t)reader.qos_id_count + 1, sizeof *reader.qos_names);

    const bool ok = reader.accounting && reader.qos_names &&
                    cryo_slurm_list_each(info->qos_list, add_qos, &reader) &&
                    cryo_slurm_list_each(info->assoc_list, add_association, &reader) &&
                    cryo_slurm_list_each(info->user_list, add_user, &reader);
    free((void *)reader.qos_names);
    if (!ok) {
        cryo_accounting_destroy(reader.accounting);
        errno = ENOMEM;
        return NULL;
    }
    cryo_accounting_finish(reader.accounting);
    return reader.accounting;
}

struct cryo_accounting *cryo_load_accounting(void)
{
    assoc_mgr_info_request_msg_t request = {
        .flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_USERS | ASSOC_MGR_INFO_FLAG_QOS};
    assoc_mgr_info_msg_t *info = NULL;

    if (slurm_load_assoc_mgr_info(&request, &info) != SLURM_SUCCESS || !info)
        return NULL;

    struct cryo_accounting *accounting = build(info);
    slurm_free_assoc_mgr_info_msg(info);
    return accounting;
}
