/* Builds a request from parsed options, and infers the counts that sbatch would. */
#include "sbatch.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

static int bad_value(const struct cryo_arg *arg, const char *accepted, struct cryo_error *error)
{
    return cryo_fail(error, "--%s=%.64s is not valid; use %s", arg->name, arg->value, accepted);
}

static uint32_t *count_named(struct cryo_request *request, const char *name)
{
    const struct {
        const char *names;
        uint32_t *count;
    } counts[] = {
        {"ntasks", &request->tasks},
        {"ntasks-per-node tasks-per-node", &request->tasks_per_node},
        {"ntasks-per-socket", &request->tasks_per_socket},
        {"ntasks-per-core", &request->tasks_per_core},
        {"ntasks-per-gpu ntasks-per-tres", &request->tasks_per_gpu},
        {"cpus-per-task", &request->cpus_per_task},
        {"cpus-per-gpu", &request->cpus_per_gpu},
        {"mincpus", &request->cpus_per_node},
        {"sockets-per-node", &request->sockets_per_node},
        {"cores-per-socket", &request->cores_per_socket},
        {"threads-per-core", &request->threads_per_core},
    };

    for (size_t i = 0; i < CRYO_COUNT(counts); i++)
        if (cryo_list_has(counts[i].names, ' ', name, strlen(name)))
            return counts[i].count;
    return NULL;
}

/* N, MIN-MAX, or a list of sizes. */
static bool read_nodes(const char *value, struct cryo_request *request)
{
    char *end = NULL;

    request->max_nodes = request->min_nodes = (uint32_t)strtoul(value, &end, 10);
    if (end == value)
        return false;
    while (*end == '-' || *end == ',')
        request->max_nodes = (uint32_t)strtoul(end + 1, &end, 10);
    if (request->min_nodes == 0)
        request->unusual = "it is a job with no nodes";
    return (!*end || *end == ':') &&
           (!request->max_nodes || request->min_nodes <= request->max_nodes);
}

/* -B SOCKETS[:CORES[:THREADS]], where * is any. */
static void read_layout(const char *value, struct cryo_request *request)
{
    uint32_t *const fields[] = {&request->sockets_per_node, &request->cores_per_socket,
                                &request->threads_per_core};

    for (size_t i = 0; i < CRYO_COUNT(fields) && *value; i++) {
        *fields[i] = (uint32_t)strtoul(value, NULL, 10);
        value = strchrnul(value, ':');
        value += *value == ':';
    }
}

static int read_memory(const struct cryo_arg *arg, struct cryo_memory *memory,
                       struct cryo_error *error)
{
    if (!cryo_parse_size(arg->value, &memory->mb))
        return bad_value(arg, "a size such as 64G", error);
    memory->kind = cryo_equal(arg->name, "mem") || memory->mb == 0 ? CRYO_MEM_PER_NODE
                   : cryo_equal(arg->name, "mem-per-cpu")          ? CRYO_MEM_PER_CPU
                                                                   : CRYO_MEM_PER_GPU;
    return 0;
}

static int read_time(const struct cryo_arg *arg, struct cryo_request *request,
                     struct cryo_error *error)
{
    double seconds = 0;

    if (!cryo_parse_duration(arg->value, &seconds) && strcasecmp(arg->value, "UNLIMITED") != 0 &&
        strcasecmp(arg->value, "INFINITE") != 0)
        return bad_value(arg, "MINUTES, HH:MM:SS or DAYS-HH:MM:SS", error);
    request->minutes = seconds > 0 ? (uint32_t)cryo_div_up((uint64_t)seconds, 60) : CRYO_FOREVER;
    return 0;
}

static int read_user(const struct cryo_arg *arg, struct cryo_request *request,
                     struct cryo_error *error)
{
    const struct passwd *user = getpwnam(arg->value);
    uint32_t uid = user ? user->pw_uid : 0;

    if (!user && !cryo_parse_count(arg->value, &uid))
        return bad_value(arg, "a user's name or id", error);
    request->uid = uid;
    return 0;
}

static int read_arg(const struct cryo_arg *arg, struct cryo_submission *submission,
                    struct cryo_error *error)
{
    struct cryo_request *request = &submission->request;
    uint32_t *count = count_named(request, arg->name);

    for (const struct cryo_option *option = cryo_option_table; option->name; option++)
        if (cryo_equal(option->name, arg->name))
            return cryo_option_set(option, arg->value, &submission->options, error);
    if (count && !cryo_parse_count(arg->value, count))
        return bad_value(arg, "a whole number", error);
    if (cryo_equal(arg->name, "nodes") && !read_nodes(arg->value, request))
        return bad_value(arg, "N or MIN-MAX", error);
    if (cryo_is_word_of("mem mem-per-cpu mem-per-gpu", arg->name))
        return read_memory(arg, &request->memory, error);
    if (cryo_equal(arg->name, "tmp") && !cryo_parse_size(arg->value, &request->tmp_mb))
        return bad_value(arg, "a size such as 64G", error);
    if (cryo_equal(arg->name, "time"))
        return read_time(arg, request, error);
    if (cryo_equal(arg->name, "uid"))
        return read_user(arg, request, error);
    if (cryo_equal(arg->name, "extra-node-info"))
        read_layout(arg->value, request);
    return 0;
}

/* Appends "a100:2,v100:1" as TRES entries, each after prefix. */
static void add_tres(char *tres, size_t size, const char *prefix, const char *list)
{
    for (; list && *list; list += strspn(list, ",")) {
        const size_t length = strcspn(list, ",");

        cryo_append(tres, size, "%s%s%.*s", *tres ? "," : "", prefix, (int)length, list);
        list += length;
    }
}

static void read_gpus(const struct cryo_args *args, struct cryo_request *request)
{
    static const char *const options[CRYO_SCOPE_COUNT] = {[CRYO_PER_NODE] = "gpus-per-node",
                                                          [CRYO_PER_JOB] = "gpus",
                                                          [CRYO_PER_TASK] = "gpus-per-task",
                                                          [CRYO_PER_SOCKET] = "gpus-per-socket"};
    char text[CRYO_SCOPE_COUNT][1024] = {""};
    const char *tres[CRYO_SCOPE_COUNT];

    for (size_t scope = 0; scope < CRYO_SCOPE_COUNT; scope++) {
        add_tres(text[scope], sizeof text[0], "gpu:", cryo_args_get(args, options[scope]));
        tres[scope] = text[scope];
    }
    add_tres(text[CRYO_PER_NODE], sizeof text[0], "", cryo_args_get(args, "gres"));
    add_tres(text[CRYO_PER_TASK], sizeof text[0], "", cryo_args_get(args, "tres-per-task"));
    cryo_request_read_tres(request, tres);

    const char *cpus = strstr(text[CRYO_PER_TASK], "cpu=");
    if (cpus)
        request->cpus_per_task = (uint32_t)strtoul(cpus + strlen("cpu="), NULL, 10);
}

static const char *text_of(const struct cryo_args *args, const char *name)
{
    const char *value = cryo_args_get(args, name);

    return value && *value ? value : NULL;
}

static void read_choices(const struct cryo_args *args, struct cryo_request *request)
{
    const char *exclusive = cryo_args_get(args, "exclusive");
    const char *flags = text_of(args, "gres-flags");
    const char *hint = text_of(args, "hint");
    const char *distribution = text_of(args, "distribution");

    request->partitions = text_of(args, "partition");
    request->constraint = text_of(args, "constraint");
    request->gres = text_of(args, "gres");
    request->account = text_of(args, "account");
    request->qos = text_of(args, "qos");
    request->reservation = text_of(args, "reservation");
    request->spreads = cryo_args_get(args, "spread-job");
    request->has_preference = text_of(args, "prefer");
    request->exclusive = exclusive && (!*exclusive || cryo_equal(exclusive, "exclusive"));
    request->overcommit = cryo_args_get(args, "overcommit");
    request->enforce_binding = flags && strcasestr(flags, "enforce-binding");
    if (hint && strcasecmp(hint, "multithread") != 0)
        request->threads_per_core = 1;
    if (args->is_heterogeneous)
        request->unusual = "it is a heterogeneous job";
    else if (text_of(args, "core-spec") || text_of(args, "thread-spec"))
        request->unusual = "it is a job that sets cores aside";
    else if (distribution && strcasestr(distribution, "arbitrary"))
        request->unusual = "it is a job that places its own tasks";
}

/* What sbatch works out for itself before it sends a request. */
static void infer_counts(struct cryo_request *request)
{
    const uint32_t layout = CRYO_MAX(request->sockets_per_node, 1) *
                            CRYO_MAX(request->cores_per_socket, 1) *
                            CRYO_MAX(request->threads_per_core, 1);

    bool names_gpus = false;

    for (size_t scope = 0; scope < CRYO_SCOPE_COUNT; scope++)
        names_gpus |= request->gpus[scope].kinds > 0;
    if (request->max_nodes == 0)
        request->min_nodes = CRYO_MAX(request->min_nodes, (uint32_t)request->required.count);
    request->cpus_per_node = CRYO_MAX(request->cpus_per_node, request->cpus_per_task);
    if (request->tasks && request->min_nodes) {
        request->min_nodes = CRYO_MIN(request->min_nodes, request->tasks);
        request->max_nodes = CRYO_MIN(request->max_nodes, request->tasks);
    }
    if (request->tasks || request->max_nodes > request->min_nodes)
        return;
    if (request->tasks_per_node)
        request->tasks = CRYO_MAX(request->min_nodes, 1) * request->tasks_per_node;
    else if (request->tasks_per_gpu && !names_gpus)
        request->tasks = request->max_nodes * request->tasks_per_gpu;
    else if (request->min_nodes && layout > 1)
        request->tasks = request->min_nodes * layout;
}

int cryo_sbatch_request(const struct cryo_args *args, struct cryo_submission *submission,
                        struct cryo_error *error)
{
    struct cryo_request *request = &submission->request;

    request->uid = getuid();
    for (size_t i = 0; i < args->count; i++)
        if (read_arg(&args->all[i], submission, error) != 0)
            return -1;
    read_choices(args, request);
    read_gpus(args, request);
    infer_counts(request);

    const uint64_t job_gpus = cryo_gpus_total(&request->gpus[CRYO_PER_JOB]);
    if (job_gpus && job_gpus < request->max_nodes) /* each node needs one */
        request->max_nodes = (uint32_t)job_gpus;
    return 0;
}
