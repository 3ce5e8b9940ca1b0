#include "filter/snapshot.h"

#include <jansson.h>

enum {
    FORMAT = 1
};

enum field_type {
    FLAG,
    U32,
    U32_IF_SET, /* left out while it is 0 */
    U64,
    TEXT,
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset;
};

#define FIELD(record, member, type)                                                                \
    {                                                                                              \
#member, type, offsetof(struct record, member)                                             \
    }
#define GATE(key, gate)                                                                            \
    {                                                                                              \
        key, TEXT, offsetof(struct cryo_partition, gates[gate])                                    \
    }

static const struct field cluster_fields[] = {
    FIELD(cryo_cluster, whole_sockets, FLAG),
    FIELD(cryo_cluster, one_task_per_core, FLAG),
    FIELD(cryo_cluster, steps_inherit_c, FLAG),
    {NULL, FLAG, 0},
};

static const struct field partition_fields[] = {
    FIELD(cryo_partition, name, TEXT),
    FIELD(cryo_partition, is_default, FLAG),
    FIELD(cryo_partition, hidden, FLAG),
    FIELD(cryo_partition, exclusive, FLAG),
    FIELD(cryo_partition, closed, FLAG),
    FIELD(cryo_partition, refuses_root, FLAG),
    FIELD(cryo_partition, spans_nodes, FLAG),
    FIELD(cryo_partition, has_unseen_nodes, FLAG),
    FIELD(cryo_partition, max_cpus_per_node, U32),
    FIELD(cryo_partition, max_cpus_per_socket, U32_IF_SET),
    FIELD(cryo_partition, def_cpus_per_gpu, U32),
    FIELD(cryo_partition, def_mem_per_cpu_mb, U64),
    FIELD(cryo_partition, def_mem_per_node_mb, U64),
    FIELD(cryo_partition, def_mem_per_gpu_mb, U64),
    FIELD(cryo_partition, max_mem_per_cpu_mb, U64),
    FIELD(cryo_partition, max_mem_per_node_mb, U64),
    FIELD(cryo_partition, default_minutes, U32),
    FIELD(cryo_partition, max_minutes, U32),
    GATE("allow_groups", CRYO_GATE_ALLOW_GROUPS),
    GATE("allow_accounts", CRYO_GATE_ALLOW_ACCOUNTS),
    GATE("deny_accounts", CRYO_GATE_DENY_ACCOUNTS),
    GATE("allow_qos", CRYO_GATE_ALLOW_QOS),
    GATE("deny_qos", CRYO_GATE_DENY_QOS),
    GATE("alloc_nodes", CRYO_GATE_ALLOC_NODES),
    GATE("qos", CRYO_GATE_QOS),
    {NULL, FLAG, 0},
};

static const struct field node_fields[] = {
    FIELD(cryo_node_info, partitions, TEXT),
    FIELD(cryo_node_info, gres, TEXT),
    FIELD(cryo_node_info, features, TEXT),
    FIELD(cryo_node_info, cpus, U32),
    FIELD(cryo_node_info, sockets, U32),
    FIELD(cryo_node_info, threads, U32),
    FIELD(cryo_node_info, mem_mb, U64),
    FIELD(cryo_node_info, tmp_mb, U64),
    {NULL, FLAG, 0},
};

static json_t *write_field(enum field_type type, const void *member)
{
    switch (type) {
    case FLAG:
        return json_boolean(*(const bool *)member);
    case U32:
    case U32_IF_SET:
        return json_integer(*(const uint32_t *)member);
    case U64:
        return json_integer((json_int_t)CRYO_MIN(*(const uint64_t *)member, INT64_MAX));
    default:
        return json_string(*(const char *const *)member ? *(const char *const *)member : "");
    }
}

static json_t *write_record(const struct field *fields, const void *record)
{
    json_t *object = json_object();

    for (; fields->key; fields++) {
        const void *member = (const char *)record + fields->offset;

        if (fields->type == U32_IF_SET && *(const uint32_t *)member == 0)
            continue;
        if (json_object_set_new(object, fields->key, write_field(fields->type, member))) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

/* A key that is missing leaves its member zero, so that a later release can add keys. */
static bool read_record(const struct field *fields, const json_t *object, void *record)
{
    for (; fields->key; fields++) {
        const json_t *value = json_object_get(object, fields->key);
        const json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
        void *member = (char *)record + fields->offset;

        if (fields->type == FLAG && json_is_boolean(value))
            *(bool *)member = json_is_true(value);
        else if ((fields->type == U32 || fields->type == U32_IF_SET) && number >= 0 &&
                 number <= UINT32_MAX)
            *(uint32_t *)member = (uint32_t)number;
        else if (fields->type == U64 && number >= 0)
            *(uint64_t *)member = (uint64_t)number;
        else if (fields->type == TEXT && json_is_string(value))
            *(const char **)member = json_string_value(value);
        else if (value)
            return false;
    }
    return json_is_object(object);
}

/* One record for each feature group of the shape, holding the names of its nodes. */
static bool write_shape(const struct cryo_cluster *cluster, size_t index, json_t *records)
{
    const struct cryo_shape *shape = &cluster->shapes[index];
    const size_t first = json_array_size(records);
    bool ok = true;

    for (size_t i = 0; ok && i < shape->group_count; i++) {
        const struct cryo_node_info node = {
            NULL,         shape->partitions, shape->gres,    shape->groups[i].features,
            shape->cpus,  shape->sockets,    shape->threads, shape->mem_mb,
            shape->tmp_mb};
        json_t *record = write_record(node_fields, &node);

        ok = json_array_append_new(records, record) == 0 &&
             json_object_set_new(record, "names", json_array()) == 0;
    }
    for (size_t i = 0; ok && i < cluster->node_count; i++) {
        const struct cryo_node *node = &cluster->nodes[i];

        if (node->shape == index)
            ok = json_array_append_new(
                     json_object_get(json_array_get(records, first + node->group), "names"),
                     json_string(node->name)) == 0;
    }
    return ok;
}

char *cryo_snapshot_write(const struct cryo_cluster *cluster)
{
    json_t *root = json_pack("{s:i, s:o, s:[], s:[]}", "format", FORMAT, "cluster",
                             write_record(cluster_fields, cluster), "partitions", "nodes");
    bool ok = root != NULL;

    for (size_t i = 0; ok && i < cluster->partition_count; i++)
        ok = json_array_append_new(json_object_get(root, "partitions"),
                                   write_record(partition_fields, &cluster->partitions[i])) == 0;
    for (size_t i = 0; ok && i < cluster->shape_count; i++)
        ok = write_shape(cluster, i, json_object_get(root, "nodes"));

    char *text = ok ? json_dumps(root, JSON_INDENT(1)) : NULL;
    json_decref(root);
    return text;
}

static bool read_nodes(const json_t *record, struct cryo_cluster *cluster)
{
    const json_t *names = json_object_get(record, "names");
    struct cryo_node_info node = {0};

    if (!read_record(node_fields, record, &node) || node.cpus == 0 || !json_is_array(names))
        return false;
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!(node.name = json_string_value(json_array_get(names, i))) ||
            cryo_cluster_add_node(cluster, &node) != 0)
            return false;
    return true;
}

static bool read_cluster(const json_t *root, struct cryo_cluster *cluster)
{
    const json_t *partitions = json_object_get(root, "partitions");
    const json_t *nodes = json_object_get(root, "nodes");

    if (!read_record(cluster_fields, json_object_get(root, "cluster"), cluster) ||
        !json_is_array(partitions) || !json_is_array(nodes))
        return false;
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        struct cryo_partition partition = {0};

        if (!read_record(partition_fields, json_array_get(partitions, i), &partition) ||
            !partition.name || cryo_cluster_add_partition(cluster, &partition) != 0)
            return false;
    }
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (!read_nodes(json_array_get(nodes, i), cluster))
            return false;
    return cryo_cluster_finish(cluster) == 0;
}

struct cryo_cluster *cryo_snapshot_read(const char *text, size_t length, struct cryo_error *error)
{
    json_error_t failure;
    json_t *root = json_loadb(text, length, 0, &failure);
    const json_int_t format = json_integer_value(json_object_get(root, "format"));
    struct cryo_cluster *cluster = NULL;

    if (!root) {
        cryo_fail(error, "line %d: %s", failure.line, failure.text);
    } else if (format != FORMAT) {
        cryo_fail(error, "its format is %lld, and this release reads %d", format, FORMAT);
    } else if (!(cluster = cryo_cluster_create()) || !read_cluster(root, cluster)) {
        cryo_fail(error, "it does not describe a cluster");
        cryo_cluster_destroy(cluster);
        cluster = NULL;
    }
    json_decref(root);
    return cluster;
}
