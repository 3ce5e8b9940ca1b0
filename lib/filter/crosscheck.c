/* Checks each partition name in cryo.json against the cluster, and suggests the nearest. */
#include "filter/crosscheck.h"

static void check_partition(const struct cryo_cluster *cluster, const char *key, const char *name,
                            void (*warn)(const char *text, void *context), void *context)
{
    struct cryo_nearest nearest = cryo_nearest_to(name);
    struct cryo_error warning;

    if (!name || cryo_cluster_partition(cluster, name, strlen(name)))
        return;
    for (size_t i = 0; i < cluster->partition_count; i++)
        cryo_nearest_offer(&nearest, cluster->partitions[i].name);
    cryo_fail(&warning,
              "cryo.json: %s names \"%.64s\", which is not a partition; the nearest is \"%s\"", key,
              name, nearest.best);
    warn(warning.text, context);
}

void cryo_crosscheck(const struct cryo_settings *settings, const struct cryo_cluster *cluster,
                     void (*warn)(const char *text, void *context), void *context)
{
    const struct cryo_rules *partitions = settings->partitions.items;

    check_partition(cluster, "cpu_jobs_to", settings->site.cpu_jobs_to, warn, context);
    for (const char *const *name = settings->exempt_partitions; name && *name; name++)
        check_partition(cluster, "exempt_partitions", *name, warn, context);
    for (size_t i = 0; i < settings->partitions.count; i++) {
        check_partition(cluster, "partitions", partitions[i].name, warn, context);
        if (partitions[i].cpu_jobs_to != settings->site.cpu_jobs_to)
            check_partition(cluster, "cpu_jobs_to", partitions[i].cpu_jobs_to, warn, context);
    }
}
