/* Sorted tables of users, associations and QOSes. Slurm ignores case in all of their names. */
#include "filter/accounting.h"

#include <strings.h>

#include "util/array.h"

enum {
    MAX_ACCOUNT_DEPTH = 64
};

struct user {
    uid_t uid;
    const char *default_account;
};

struct table {
    void *items;
    size_t count;
};

struct cryo_accounting {
    bool enforces_limits;
    struct table users;
    struct table associations;
    struct table qoses;
    struct table texts; /* owns the names in the others */
};

struct cryo_accounting *cryo_accounting_create(bool enforces_limits)
{
    struct cryo_accounting *accounting = calloc(1, sizeof *accounting);

    if (accounting)
        accounting->enforces_limits = enforces_limits;
    return accounting;
}

static int append(struct table *table, const void *item, size_t size)
{
    char *items = cryo_grow(table->items, table->count, size);

    if (!items)
        return -1;
    table->items = items;
    memcpy(items + table->count++ * size, item, size);
    return 0;
}

/* Replaces *text by a copy that the tables own. An empty string becomes NULL. */
static int own_copy(struct cryo_accounting *accounting, const char **text)
{
    if (!*text || !**text) {
        *text = NULL;
        return 0;
    }

    char *copy = strdup(*text);
    if (!copy || append(&accounting->texts, (const void *)&copy, sizeof copy) != 0) {
        free(copy);
        return -1;
    }
    *text = copy;
    return 0;
}

int cryo_accounting_add_user(struct cryo_accounting *accounting, uid_t uid,
                             const char *default_account)
{
    struct user user = {uid, default_account};

    if (own_copy(accounting, &user.default_account) != 0)
        return -1;
    return append(&accounting->users, &user, sizeof user);
}

int cryo_accounting_add_association(struct cryo_accounting *accounting,
                                    const struct cryo_association *association)
{
    struct cryo_association copy = *association;

    if (own_copy(accounting, &copy.account) != 0 || own_copy(accounting, &copy.partition) != 0 ||
        own_copy(accounting, &copy.default_qos) != 0)
        return -1;
    return append(&accounting->associations, &copy, sizeof copy);
}

int cryo_accounting_add_qos(struct cryo_accounting *accounting, const struct cryo_qos *qos)
{
    struct cryo_qos copy = *qos;

    if (own_copy(accounting, &copy.name) != 0)
        return -1;
    return append(&accounting->qoses, &copy, sizeof copy);
}

static int compare_numbers(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_names(const char *a, const char *b)
{
    return strcasecmp(a ? a : "", b ? b : "");
}

static int compare_users(const void *a, const void *b)
{
    return compare_numbers(((const struct user *)a)->uid, ((const struct user *)b)->uid);
}

static int compare_qoses(const void *a, const void *b)
{
    return compare_names(((const struct cryo_qos *)a)->name, ((const struct cryo_qos *)b)->name);
}

static int compare_ids(const void *a, const void *b)
{
    return compare_numbers(((const struct cryo_association *)a)->id,
                           ((const struct cryo_association *)b)->id);
}

static int compare_associations(const void *first, const void *second)
{
    const struct cryo_association *a = first;
    const struct cryo_association *b = second;

    if (a->uid != b->uid)
        return compare_numbers(a->uid, b->uid);

    const int order = compare_names(a->account, b->account);
    return order ? order : compare_names(a->partition, b->partition);
}

static void sort(const struct table *table, size_t size,
                 int (*compare)(const void *a, const void *b))
{
    if (table->count)
        qsort(table->items, table->count, size, compare);
}

static const void *find(const struct table *table, const void *key, size_t size,
                        int (*compare)(const void *a, const void *b))
{
    return table->count ? bsearch(key, table->items, table->count, size, compare) : NULL;
}

/* Gives a user's association the shared limits of the accounts above it. table is sorted by id. */
static void inherit_from_accounts(const struct table *table, struct cryo_association *member)
{
    const struct cryo_association *account = member;

    for (size_t depth = 0; account && depth < MAX_ACCOUNT_DEPTH; depth++) {
        const struct cryo_association key = {.id = account->parent_id};

        if ((account = find(table, &key, sizeof key, compare_ids)))
            cryo_limits_inherit(&member->limits, &account->limits);
    }
}

void cryo_accounting_finish(struct cryo_accounting *accounting)
{
    struct cryo_association *associations = accounting->associations.items;

    sort(&accounting->associations, sizeof *associations, compare_ids);
    for (size_t i = 0; i < accounting->associations.count; i++)
        if (associations[i].uid != CRYO_NO_USER)
            inherit_from_accounts(&accounting->associations, &associations[i]);
    sort(&accounting->associations, sizeof *associations, compare_associations);
    sort(&accounting->users, sizeof(struct user), compare_users);
    sort(&accounting->qoses, sizeof(struct cryo_qos), compare_qoses);
}

void cryo_accounting_destroy(struct cryo_accounting *accounting)
{
    if (!accounting)
        return;
    for (size_t i = 0; i < accounting->texts.count; i++)
        free(((char **)accounting->texts.items)[i]);
    free(accounting->texts.items);
    free(accounting->users.items);
    free(accounting->associations.items);
    free(accounting->qoses.items);
    free(accounting);
}

bool cryo_accounting_enforces_limits(const struct cryo_accounting *accounting)
{
    return accounting->enforces_limits;
}

const struct cryo_association *cryo_accounting_association(const struct cryo_accounting *accounting,
                                                           uid_t uid, const char *account,
                                                           const char *partition)
{
    const struct user *user =
        find(&accounting->users, &(struct user){.uid = uid}, sizeof *user, compare_users);
    struct cryo_association key = {.uid = uid, .account = account, .partition = partition};

    if (!account && user)
        key.account = user->default_account;

    const struct cryo_association *found =
        find(&accounting->associations, &key, sizeof key, compare_associations);
    key.partition = NULL;
    return found ? found : find(&accounting->associations, &key, sizeof key, compare_associations);
}

const struct cryo_qos *cryo_accounting_qos(const struct cryo_accounting *accounting,
                                           const char *name)
{
    const struct cryo_qos key = {.name = name};

    return find(&accounting->qoses, &key, sizeof key, compare_qoses);
}
