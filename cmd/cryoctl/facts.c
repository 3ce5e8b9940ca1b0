/* Gathers facts from slurm.conf, scontrol, hwloc and the GPU driver. */
#include "facts.h"

#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "io/hwloc_topology.h"
#include "io/nvidia_driver.h"
#include "io/timed_call.h"
#include "run.h"
#include "scontrol.h"

static const char DEFAULT_CONF[] = CRYO_SYSCONFDIR "/slurm.conf";
static const double DRIVER_DEADLINE_S = 10;

int cryo_facts_read_options(struct cryo_facts *facts, int argc, char **argv,
                            struct cryo_error *error)
{
    static const struct option options[] = {{"node", required_argument, NULL, 'n'},
                                            {"topology", required_argument, NULL, 't'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};

    for (;;) {
        const int option = cryo_next_option(argc, argv, ":h", options, error);

        if (option == 'n')
            facts->node_name = optarg;
        else if (option == 't')
            facts->topology = optarg;
        else if (option == 'j')
            facts->as_json = true;
        else
            return option;
    }
}

static void read_conf(struct cryo_facts *facts)
{
    const struct cryo_conf_text running = cryo_conf_value(facts->running, "SLURM_CONF");
    const char *const places[] = {getenv("SLURM_CONF"), DEFAULT_CONF, running.text,
                                  "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"};

    for (size_t i = 0; i < CRYO_COUNT(places) && !facts->conf; i++)
        if (places[i] && *places[i] && (facts->conf = cryo_conf_read(places[i])))
            cryo_copy(facts->conf_path, sizeof facts->conf_path, places[i]);
    if (!facts->conf)
        cryo_copy(facts->conf_path, sizeof facts->conf_path, DEFAULT_CONF);
}

/* A node's name in Slurm need not be its host's. */
static void find_node(struct cryo_facts *facts)
{
    const char *name = facts->node_name ? facts->node_name : getenv("SLURMD_NODENAME");
    struct cryo_error unused;
    char host[CRYO_NAME_SIZE] = "";

    (void)gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';

    const char *const argv[] = {"scontrol", "show", "aliases", host, NULL};
    char *aliases = name || !facts->conf ? NULL : cryo_capture(argv, CRYO_ERRORS_HIDDEN, &unused);
    if (aliases)
        aliases[strcspn(aliases, " \n")] = '\0';
    cryo_copy(facts->node, sizeof facts->node, name ? name : aliases && *aliases ? aliases : host);
    free(aliases);

    const struct cryo_node *node =
        facts->cluster ? cryo_cluster_node(facts->cluster, facts->node) : NULL;
    facts->shape = node ? &facts->cluster->shapes[node->shape] : NULL;
}

static void identify_gpus(void *machine)
{
    cryo_driver_identify(machine);
}

static int read_machine(struct cryo_facts *facts, struct cryo_error *error)
{
    const char *xml = facts->topology ? facts->topology : getenv("HWLOC_XMLFILE");
    struct cryo_timed_call timed_call = {0};

    if (xml)
        return cryo_hwloc_read(xml, &facts->machine, error);
    if (cryo_hwloc_read(NULL, &facts->machine, error) != 0) {
        facts->machine.core_count = 0;
        return 0;
    }
    cryo_driver_list(&facts->machine);
    facts->has_driver = facts->machine.gpu_count > 0;
    if (facts->has_driver)
        (void)cryo_timed_call_run(&timed_call, identify_gpus, &facts->machine,
                                  sizeof facts->machine, DRIVER_DEADLINE_S);
    return 0;
}

int cryo_facts_gather(struct cryo_facts *facts, struct cryo_error *error)
{
    char path[PATH_MAX];

    facts->running = cryo_capture((const char *const[]){"scontrol", "show", "config", NULL},
                                  CRYO_ERRORS_HIDDEN, error);
    facts->cluster = facts->running ? cryo_scontrol_cluster(path, error) : NULL;
    read_conf(facts);
    if (!facts->conf && !facts->running)
        return cryo_fail(error, "there is no %.300s, and no slurmctld answers; set SLURM_CONF",
                         getenv("SLURM_CONF") ? getenv("SLURM_CONF") : facts->conf_path);
    cryo_path_from_self(CRYO_PLUGINS_FROM_BIN, path);
    if (!realpath(path, facts->plugin_dir))
        cryo_copy(facts->plugin_dir, sizeof facts->plugin_dir, path);
    find_node(facts);
    if (facts->node_name && facts->cluster && !facts->shape)
        return cryo_fail(error, "the cluster has no node \"%s\"", facts->node);
    return read_machine(facts, error);
}

void cryo_facts_free(struct cryo_facts *facts)
{
    free(facts->conf);
    free(facts->running);
    cryo_cluster_destroy(facts->cluster);
}

struct cryo_conf_text cryo_facts_value(const struct cryo_facts *facts, const char *key)
{
    const struct cryo_conf_text value = cryo_conf_value(facts->conf, key);

    return value.text[0] ? value : cryo_conf_value(facts->running, key);
}

struct cryo_conf_text cryo_facts_path(const struct cryo_facts *facts, const char *name)
{
    struct cryo_conf_text path = {""};

    cryo_path_beside(path.text, sizeof path.text, *name == '/' ? "" : facts->conf_path, name);
    return path;
}

struct cryo_conf_text cryo_facts_plugstack(const struct cryo_facts *facts)
{
    const struct cryo_conf_text named = cryo_conf_value(facts->conf, "PlugStackConfig");

    return cryo_facts_path(facts, named.text[0] ? named.text : "plugstack.conf");
}

bool cryo_partition_has_lln(const struct cryo_facts *facts, const char *partition)
{
    struct cryo_error unused;
    char *line = cryo_scontrol_show("partition", partition, &unused);
    const bool has_lln = cryo_conf_says_yes(line, "LLN") ||
                         strcasestr(cryo_facts_value(facts, "SelectTypeParameters").text, "LLN");

    free(line);
    return has_lln;
}

const struct cryo_gpu_reading *cryo_facts_gpus(const struct cryo_facts *facts, const char *library,
                                               double deadline_s)
{
    static struct cryo_gpu_reading reading;
    char program[PATH_MAX] = "";
    struct cryo_probe probe = {
        .program = program, .library = library ? library : "", .deadline_s = deadline_s};

    cryo_append(program, sizeof program, "%s/%s/cryo-gpu-probe", facts->plugin_dir,
                CRYO_LIBEXEC_FROM_PLUGIN);
    for (enum cryo_probe_answer answer = CRYO_PROBE_NOT_YET; answer == CRYO_PROBE_NOT_YET;)
        answer = cryo_probe_read(&probe, deadline_s, &reading);
    cryo_probe_stop(&probe);
    return &reading;
}
