/* From `scontrol show node` and `scontrol show reservation` to a cryo_occupancy. */
#include "occupancy.h"

#include <stdlib.h>

#include "run.h"
#include "scontrol.h"
#include "scontrol_parse.h"

struct reader {
    const struct cryo_cluster *cluster;
    struct cryo_occupancy *occupancy;
    struct cryo_error *error;
};

/* Whether a list such as IDLE+DRAIN or FLEX,MAINT has the word. */
static bool lists(const char *list, char separator, const char *word)
{
    return list && cryo_list_has(list, separator, word, strlen(word));
}

static int read_node(const struct reader *reader, struct cryo_words line)
{
    const char *state = cryo_value_of(line, "State");
    const struct cryo_node_load load = {
        .name = cryo_value_of(line, "NodeName"),
        .down = lists(state, '+', "DOWN") || lists(state, '+', "DRAIN") ||
                lists(state, '+', "FAIL") ||
                (lists(state, '+', "NOT_RESPONDING") && !lists(state, '+', "UNKNOWN")),
        .cpus = (uint32_t)cryo_number_of(line, "CPUAlloc"),
        .mem_mb = cryo_number_of(line, "AllocMem"),
        .gres = cryo_value_of(line, "GresUsed"),
    };

    if (load.name)
        cryo_occupancy_set_node(reader->occupancy, reader->cluster, &load);
    return 0;
}

/* Each node of a reservation of cores is given as NodeName=g1 CoreIDs=0-2. */
static int reserve_cores(const struct reader *reader, struct cryo_words line)
{
    for (const char *word = line.start; word < line.end; word += strlen(word) + 1) {
        const char *node = cryo_after(word, "NodeName=");
        const char *cores =
            node ? cryo_value_of((struct cryo_words){(char *)word, line.end}, "CoreIDs") : NULL;

        if (cores && cryo_occupancy_reserve(reader->occupancy, reader->cluster, node, cores) != 0)
            return cryo_fail(reader->error, "out of memory");
    }
    return 0;
}

static int reserve_nodes(const struct reader *reader, const char *list)
{
    struct cryo_hosts hosts;
    int result = cryo_scontrol_hosts(list, &hosts, reader->error);

    for (size_t i = 0; result == 0 && i < hosts.count; i++)
        if (cryo_occupancy_reserve(reader->occupancy, reader->cluster, hosts.names[i], NULL) != 0)
            result = cryo_fail(reader->error, "out of memory");
    cryo_scontrol_free_hosts(&hosts);
    return result;
}

static time_t time_of(struct cryo_words line, const char *key)
{
    const char *text = cryo_value_of(line, key);
    struct tm local = {.tm_isdst = -1};

    return text && strptime(text, "%Y-%m-%dT%H:%M:%S", &local) ? mktime(&local) : 0;
}

static int read_reservation(const struct reader *reader, struct cryo_words line)
{
    const char *flags = cryo_value_of(line, "Flags");
    const bool has_cores = cryo_value_of(line, "CoreIDs") != NULL;
    const bool is_loose = lists(flags, ',', "FLEX") || lists(flags, ',', "ANY_NODES");
    const struct cryo_reservation reservation = {
        .name = cryo_value_of(line, "ReservationName"),
        .partition = cryo_value_of(line, "PartitionName"),
        .kind = is_loose    ? CRYO_RESERVES_OTHER
                : has_cores ? CRYO_RESERVES_CORES
                            : CRYO_RESERVES_NODES,
        .starts_in_min =
            cryo_minutes_until(time_of(line, "StartTime"), time_of(line, "EndTime"), time(NULL))};

    if (!reservation.name)
        return 0;
    if (cryo_occupancy_add_reservation(reader->occupancy, &reservation) != 0)
        return cryo_fail(reader->error, "out of memory");
    return has_cores ? reserve_cores(reader, line)
                     : reserve_nodes(reader, cryo_value_of(line, "Nodes"));
}

static int read_each(const struct reader *reader, const char *what,
                     int (*read)(const struct reader *reader, struct cryo_words line))
{
    char *text = cryo_capture(
        (const char *const[]){"scontrol", "--all", "--oneliner", "--details", "show", what, NULL},
        CRYO_ERRORS_SHOWN, reader->error);
    char *position = NULL;
    int result = text ? 0 : -1;

    for (char *line = text ? strtok_r(text, "\n", &position) : NULL; line && result == 0;
         line = strtok_r(NULL, "\n", &position))
        result = read(reader, cryo_words_cut(line, strlen(line)));
    free(text);
    return result;
}

struct cryo_occupancy *cryo_scontrol_occupancy(const struct cryo_cluster *cluster,
                                               struct cryo_error *error)
{
    const struct reader reader = {cluster, cryo_occupancy_create(cluster), error};

    if (!reader.occupancy) {
        cryo_fail(error, "out of memory");
        return NULL;
    }
    unsetenv("SLURM_TIME_FORMAT");
    if (read_each(&reader, "node", read_node) != 0 ||
        read_each(&reader, "reservation", read_reservation) != 0) {
        cryo_occupancy_destroy(reader.occupancy);
        return NULL;
    }
    cryo_occupancy_finish(reader.occupancy, cluster, 0);
    return reader.occupancy;
}
