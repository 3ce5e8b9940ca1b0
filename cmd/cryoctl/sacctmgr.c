/* Converts sacctmgr's tables of QOSes, associations and users. */
#include "sacctmgr.h"

#include <pwd.h>
#include <stdlib.h>

#include "commands.h"
#include "run.h"
#include "slurm/key_value.h"
#include "util/units.h"

struct reader {
    struct cryo_accounting *accounting;
    uid_t uid;
    const char *user;
    char root_qos[256]; /* the cluster's default */
};

static const char *next_field(char **rest)
{
    const char *field = strsep(rest, "|");

    return field ? field : "";
}

/* Reads one field such as "cpu=10,mem=64G" for each of the kinds, in order. */
static void read_limits(char **rest, const enum cryo_limit_kind *kinds, size_t count,
                        struct cryo_limits *limits)
{
    *limits = cryo_limits_none();
    for (size_t i = 0; i < count; i++) {
        char *list = strsep(rest, "|");

        for (char *value = NULL; (value = strsep(&list, ","));) {
            const char *tres = strsep(&value, "=");
            uint64_t amount = 0;

            if (value && cryo_parse_size(value, &amount))
                cryo_limits_add(limits, kinds[i], tres, amount);
        }
    }
}

#define QOS_FORMAT                                                                                 \
    "format=Name,LimitFactor,UsageFactor,MinTRESPerJob,MaxTRESPerJob,MaxTRESPerNode,GrpTRES,"      \
    "MaxTRESPerUser,"                                                                              \
    "MaxTRESPerAccount,GrpTRESMins,GrpTRESRunMins,MaxTRESMinsPerJob"

static int read_qos(struct reader *reader, char *rest)
{
    static const enum cryo_limit_kind kinds[] = {
        CRYO_LIMIT_MINIMUM,        CRYO_LIMIT_PER_JOB,        CRYO_LIMIT_PER_NODE,
        CRYO_LIMIT_SHARED,         CRYO_LIMIT_SHARED,         CRYO_LIMIT_SHARED,
        CRYO_LIMIT_SHARED_MINUTES, CRYO_LIMIT_SHARED_MINUTES, CRYO_LIMIT_JOB_MINUTES};
    struct cryo_qos qos = {.name = next_field(&rest)};

    qos.limit_factor = strtod(next_field(&rest), NULL);
    qos.usage_factor = strtod(next_field(&rest), NULL);
    read_limits(&rest, kinds, CRYO_COUNT(kinds), &qos.limits);
    return cryo_accounting_add_qos(reader->accounting, &qos);
}

#define ASSOCIATION_FORMAT                                                                         \
    "format=ID,ParentID,User,Account,Partition,DefaultQOS,QOS,MaxTRESPerJob,MaxTRESPerNode,"       \
    "GrpTRES,GrpTRESMins,GrpTRESRunMins,MaxTRESMinsPerJob,GrpJobs,GrpSubmitJobs,GrpWall,MaxJobs,"  \
    "MaxSubmitJobs,MaxWall"

/* The root account comes first. */
static int read_association(struct reader *reader, char *rest)
{
    static const enum cryo_limit_kind kinds[] = {
        CRYO_LIMIT_PER_JOB,        CRYO_LIMIT_PER_NODE,       CRYO_LIMIT_SHARED,
        CRYO_LIMIT_SHARED_MINUTES, CRYO_LIMIT_SHARED_MINUTES, CRYO_LIMIT_JOB_MINUTES};
    struct cryo_association association = {0};

    association.id = (uint32_t)strtoul(next_field(&rest), NULL, 10);
    association.parent_id = (uint32_t)strtoul(next_field(&rest), NULL, 10);

    const char *user = next_field(&rest);
    association.uid = *user ? reader->uid : CRYO_NO_USER;
    association.account = next_field(&rest);
    association.partition = next_field(&rest);

    const char *own_default = next_field(&rest);
    const char *qoses = next_field(&rest);
    if (association.parent_id == 0 && *own_default)
        cryo_copy(reader->root_qos, sizeof reader->root_qos, own_default);
    association.default_qos = *own_default                    ? own_default
                              : *qoses && !strchr(qoses, ',') ? qoses
                                                              : reader->root_qos;
    read_limits(&rest, kinds, CRYO_COUNT(kinds), &association.limits);
    association.limits.any |= rest && rest[strspn(rest, "|")];
    return *user && !cryo_equal(user, reader->user)
               ? 0
               : cryo_accounting_add_association(reader->accounting, &association);
}

static int read_user(struct reader *reader, char *rest)
{
    return cryo_equal(next_field(&rest), reader->user)
               ? cryo_accounting_add_user(reader->accounting, reader->uid, next_field(&rest))
               : 0;
}

/* The header line stays on, so that an empty table still prints something. where may be NULL. */
static int read_table(struct reader *reader, const char *what, const char *format,
                      const char *where, int (*read)(struct reader *reader, char *line),
                      struct cryo_error *error)
{
    char *text = cryo_capture(
        (const char *const[]){"sacctmgr", "--parsable2", "show", what, format, where, NULL},
        CRYO_ERRORS_SHOWN, error);
    char *rest = text;
    int result = strsep(&rest, "\n") ? 0 : -1;

    for (char *line = NULL; result == 0 && (line = strsep(&rest, "\n")) && *line;)
        if (read(reader, line) != 0)
            result = cryo_fail(error, "out of memory");
    free(text);
    return result;
}

static int read_tables(struct reader *reader, const char *cluster, struct cryo_error *error)
{
    char where[256] = "cluster=";

    cryo_append(where, sizeof where, "%s", cluster ? cluster : "");
    if (!reader->accounting)
        return cryo_fail(error, "out of memory");
    if (read_table(reader, "qos", QOS_FORMAT, NULL, read_qos, error) != 0 ||
        read_table(reader, "association", ASSOCIATION_FORMAT, where, read_association, error) !=
            0 ||
        read_table(reader, "user", "format=User,DefaultAccount", NULL, read_user, error) != 0)
        return -1;
    cryo_accounting_finish(reader->accounting);
    return 0;
}

int cryo_sacctmgr_accounting(uid_t uid, bool *is_enforced, struct cryo_accounting **accounting,
                             struct cryo_error *error)
{
    char *text = cryo_scontrol_show("config", NULL, error);

    if (!text)
        return -1;

    const struct cryo_key_values conf = cryo_key_values_cut(text, strlen(text));
    const char *enforced = cryo_value_of(conf, "AccountingStorageEnforce");
    const struct passwd *user = getpwuid(uid);
    struct reader reader = {.uid = uid, .user = user ? user->pw_name : "", .root_qos = "normal"};

    if (enforced && strstr(enforced, "associations")) {
        reader.accounting = cryo_accounting_create(strstr(enforced, "limits"));
        *is_enforced = true;
        if (read_tables(&reader, cryo_value_of(conf, "ClusterName"), error) != 0) {
            cryo_complain("%s, so the limits are taken as not known", error->text);
            cryo_accounting_destroy(reader.accounting);
            reader.accounting = NULL;
        }
    }
    free(text);
    *accounting = reader.accounting;
    return 0;
}
