#include "scontrol.h"

#include <stdlib.h>

#include "run.h"
#include "scontrol_parse.h"
#include "util/units.h"

static uint32_t minutes_of(struct cryo_words record, const char *key, uint32_t otherwise)
{
    const char *value = cryo_value_of(record, key);
    double seconds = 0;

    return value && cryo_parse_duration(value, &seconds) ? (uint32_t)(seconds / 60) : otherwise;
}

/* A partition's own figure, of either kind, replaces the cluster's. */
static void read_memory(struct cryo_words own, struct cryo_words conf, const char *per_cpu_key,
                        const char *per_node_key, uint64_t *per_cpu, uint64_t *per_node)
{
    const struct cryo_words from =
        cryo_number_of(own, per_cpu_key) || cryo_number_of(own, per_node_key) ? own : conf;

    *per_cpu = cryo_number_of(from, per_cpu_key);
    *per_node = cryo_number_of(from, per_node_key);
}

static uint64_t job_default(struct cryo_words own, struct cryo_words conf, const char *label)
{
    const char *lists[] = {cryo_value_of(own, "JobDefaults"), cryo_value_of(conf, "JobDefaults")};

    for (size_t i = 0; i < CRYO_COUNT(lists); i++) {
        const char *found = lists[i] ? strstr(lists[i], label) : NULL;

        if (found)
            return strtoull(found + strlen(label), NULL, 10);
    }
    return 0;
}

static int add_partition(struct cryo_cluster *cluster, struct cryo_words line,
                         struct cryo_words conf)
{
    static const char *const gate_keys[CRYO_GATE_COUNT] = {
        [CRYO_GATE_ALLOW_GROUPS] = "AllowGroups",
        [CRYO_GATE_ALLOW_ACCOUNTS] = "AllowAccounts",
        [CRYO_GATE_DENY_ACCOUNTS] = "DenyAccounts",
        [CRYO_GATE_ALLOW_QOS] = "AllowQos",
        [CRYO_GATE_DENY_QOS] = "DenyQos",
        [CRYO_GATE_ALLOC_NODES] = "AllocNodes",
        [CRYO_GATE_QOS] = "QoS"};
    const uint32_t max_minutes = minutes_of(line, "MaxTime", CRYO_FOREVER);
    struct cryo_partition partition = {
        .name = cryo_after(line.start, "PartitionName=") ? strchr(line.start, '=') + 1 : NULL,
        .is_default = cryo_says(line, "Default", "YES"),
        .hidden = cryo_says(line, "Hidden", "YES"),
        .exclusive = cryo_says(line, "OverSubscribe", "EXCLUSIVE") ||
                     cryo_says(line, "Exclusive", "NODE") || cryo_says(line, "Exclusive", "TOPO") ||
                     cryo_says(conf, "SelectType", "select/linear"),
        .closed = !cryo_says(line, "State", "UP") || cryo_says(line, "MaxNodes", "0") ||
                  cryo_says(line, "RootOnly", "YES") || cryo_says(line, "ReqResv", "YES"),
        .is_down = cryo_says(line, "State", "DOWN") || cryo_says(line, "State", "INACTIVE"),
        .refuses_root = cryo_says(line, "DisableRootJobs", "YES"),
        .spans_nodes = cryo_number_of(line, "MinNodes") > 1,
        .max_cpus_per_node = (uint32_t)cryo_number_of(line, "MaxCPUsPerNode"),
        .max_cpus_per_socket = (uint32_t)cryo_number_of(line, "MaxCPUsPerSocket"),
        .def_cpus_per_gpu = (uint32_t)job_default(line, conf, "DefCpuPerGPU="),
        .def_mem_per_gpu_mb = job_default(line, conf, "DefMemPerGPU="),
        .default_minutes = minutes_of(line, "DefaultTime", max_minutes),
        .max_minutes = max_minutes,
    };
    size_t seen = 0;

    if (!partition.name)
        return 0;
    for (size_t i = 0; i < cluster->shape_count; i++)
        if (cryo_list_has(cluster->shapes[i].partitions, ',', partition.name,
                          strlen(partition.name)))
            seen += cluster->shapes[i].node_count;
    partition.has_unseen_nodes = seen < cryo_number_of(line, "TotalNodes");
    for (size_t gate = 0; gate < CRYO_GATE_COUNT; gate++)
        partition.gates[gate] = cryo_value_of(line, gate_keys[gate]);
    read_memory(line, conf, "DefMemPerCPU", "DefMemPerNode", &partition.def_mem_per_cpu_mb,
                &partition.def_mem_per_node_mb);
    read_memory(line, conf, "MaxMemPerCPU", "MaxMemPerNode", &partition.max_mem_per_cpu_mb,
                &partition.max_mem_per_node_mb);
    return cryo_cluster_add_partition(cluster, &partition);
}

static int add_node(struct cryo_cluster *cluster, struct cryo_words line, struct cryo_words conf)
{
    const uint64_t cores = cryo_number_of(line, "Sockets") * cryo_number_of(line, "CoresPerSocket");
    const uint64_t memory_mb = cryo_number_of(line, "RealMemory");
    const uint64_t system_mb = cryo_number_of(line, "MemSpecLimit");
    const struct cryo_node_info node = {
        .name = cryo_value_of(line, "NodeName"),
        .partitions = cryo_value_of(line, "Partitions"),
        .gres = cryo_value_of(line, "Gres"),
        .features = cryo_value_of(line, "AvailableFeatures"),
        .cpus = (uint32_t)cryo_number_of(line, "CPUEfctv"),
        .sockets = (uint32_t)cryo_number_of(line, "Sockets"),
        .threads = cores ? (uint32_t)(cryo_number_of(line, "CPUTot") / cores) : 1,
        .mem_mb = memory_mb - CRYO_MIN(system_mb, memory_mb),
        .tmp_mb = cryo_number_of(line, "TmpDisk"),
    };

    (void)conf;
    return node.name && node.cpus ? cryo_cluster_add_node(cluster, &node) : 0;
}

static int add_each(const char *what, struct cryo_cluster *cluster, struct cryo_words conf,
                    int (*add)(struct cryo_cluster *cluster, struct cryo_words line,
                               struct cryo_words conf),
                    struct cryo_error *error)
{
    char *text = cryo_scontrol_show(what, NULL, error);
    char *position = NULL;
    int result = text ? 0 : -1;

    for (char *line = text ? strtok_r(text, "\n", &position) : NULL; line && result == 0;
         line = strtok_r(NULL, "\n", &position))
        if (add(cluster, cryo_words_cut(line, strlen(line)), conf) != 0)
            result = cryo_fail(error, "out of memory");
    free(text);
    return result;
}

static int read_cluster(struct cryo_cluster *cluster, struct cryo_words conf,
                        struct cryo_error *error)
{
    const char *select = cryo_value_of(conf, "SelectTypeParameters");
    const char *version = cryo_value_of(conf, "SLURM_VERSION");

    cluster->whole_sockets = select && strcasestr(select, "CR_SOCKET");
    cluster->one_task_per_core = select && strcasestr(select, "CR_ONE_TASK_PER_CORE");
    cluster->counts_memory = select && strcasestr(select, "MEMORY");
    cluster->steps_inherit_c = version && strcmp(version, "23.11") >= 0;
    if (add_each("node", cluster, conf, add_node, error) != 0 ||
        add_each("partition", cluster, conf, add_partition, error) != 0)
        return -1;
    return cryo_cluster_finish(cluster) == 0 ? 0 : cryo_fail(error, "out of memory");
}

struct cryo_cluster *cryo_scontrol_cluster(char slurm_conf[PATH_MAX], struct cryo_error *error)
{
    char *text = cryo_scontrol_show("config", NULL, error);

    if (!text)
        return NULL;

    const struct cryo_words conf = cryo_words_cut(text, strlen(text));
    const char *path = cryo_value_of(conf, "SLURM_CONF");
    struct cryo_cluster *cluster = cryo_cluster_create();
    cryo_copy(slurm_conf, PATH_MAX, path ? path : "");
    if (cluster ? read_cluster(cluster, conf, error) : cryo_fail(error, "out of memory")) {
        cryo_cluster_destroy(cluster);
        cluster = NULL;
    }
    free(text);
    return cluster;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

int cryo_scontrol_hosts(const char *list, struct cryo_hosts *hosts, struct cryo_error *error)
{
    char *text = list ? cryo_scontrol_show("hostnames", list, error) : NULL;
    const size_t length = text ? strlen(text) : 0;
    size_t count = 0;

    *hosts = (struct cryo_hosts){0};
    if (!text)
        return list ? -1 : 0;

    /* One block: room for a pointer for each name, then the names. */
    char **names = malloc((length + 1) * (sizeof *names + 1));
    char *position = NULL;
    for (char *name =
             names ? strtok_r(memcpy(names + length + 1, text, length + 1), "\n", &position) : NULL;
         name; name = strtok_r(NULL, "\n", &position))
        names[count++] = name;
    free(text);
    if (!names)
        return cryo_fail(error, "out of memory");
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(names[i], names[i - 1]) != 0)
            names[hosts->count++] = names[i];
    hosts->names = names;
    return 0;
}

void cryo_scontrol_free_hosts(struct cryo_hosts *hosts)
{
    free((void *)hosts->names);
    *hosts = (struct cryo_hosts){0};
}
