#include "setup.h"

#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "io/gpu_probe.h"
#include "io/hwloc_topology.h"
#include "io/nvidia_driver.h"
#include "io/timed_call.h"
#include "run.h"
#include "scontrol.h"

static const char USUAL_CONF[] = CRYO_SYSCONFDIR "/slurm.conf";
static const double DRIVER_DEADLINE_S = 10;

int cryo_setup_option(struct cryo_setup *setup, int argc, char **argv, struct cryo_error *error)
{
    static const struct option options[] = {{"node", required_argument, NULL, 'n'},
                                            {"topology", required_argument, NULL, 't'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const int option = cryo_next_option(argc, argv, ":h", options, error);

    setup->node_name = option == 'n' ? optarg : setup->node_name;
    setup->topology = option == 't' ? optarg : setup->topology;
    return option;
}

static void read_conf(struct cryo_setup *setup)
{
    const struct cryo_conf_text running = cryo_conf_value(setup->running, "SLURM_CONF");
    const char *const places[] = {getenv("SLURM_CONF"), USUAL_CONF, running.text,
                                  "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"};

    for (size_t i = 0; i < CRYO_COUNT(places) && !setup->conf; i++)
        if (places[i] && *places[i] && (setup->conf = cryo_conf_read(places[i])))
            cryo_copy(setup->conf_path, sizeof setup->conf_path, places[i]);
    if (!setup->conf)
        cryo_copy(setup->conf_path, sizeof setup->conf_path, USUAL_CONF);
}

/* A node's name in Slurm need not be its host's. */
static void name_node(struct cryo_setup *setup)
{
    const char *name = setup->node_name ? setup->node_name : getenv("SLURMD_NODENAME");
    struct cryo_error unused;
    char host[CRYO_NAME_SIZE] = "";

    (void)gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';

    char *aliases =
        name || !setup->conf
            ? NULL
            : cryo_capture((const char *const[]){"scontrol", "show", "aliases", host, NULL},
                           CRYO_ERRORS_HIDDEN, &unused);
    if (aliases)
        aliases[strcspn(aliases, " \n")] = '\0';
    cryo_copy(setup->node, sizeof setup->node, name ? name : aliases && *aliases ? aliases : host);
    free(aliases);

    const struct cryo_node *node =
        setup->cluster ? cryo_cluster_node(setup->cluster, setup->node) : NULL;
    setup->shape = node ? &setup->cluster->shapes[node->shape] : NULL;
}

static void identify_gpus(void *machine)
{
    cryo_driver_identify(machine);
}

static int read_machine(struct cryo_setup *setup, struct cryo_error *error)
{
    const char *xml = setup->topology ? setup->topology : getenv("HWLOC_XMLFILE");
    struct cryo_timed_call timed_call = {0};

    if (xml)
        return cryo_topology_read_xml(xml, &setup->machine, error);
    if (cryo_topology_read_live(&setup->machine, error) != 0) {
        setup->machine.core_count = 0;
        return 0;
    }
    cryo_driver_list(&setup->machine);
    setup->has_driver = setup->machine.gpu_count > 0;
    if (setup->has_driver)
        (void)cryo_timed_call_run(&timed_call, identify_gpus, &setup->machine,
                                  sizeof setup->machine, DRIVER_DEADLINE_S);
    return 0;
}

int cryo_setup_gather(struct cryo_setup *setup, struct cryo_error *error)
{
    char path[PATH_MAX];

    setup->running = cryo_capture((const char *const[]){"scontrol", "show", "config", NULL},
                                  CRYO_ERRORS_HIDDEN, error);
    setup->cluster = setup->running ? cryo_scontrol_cluster(path, error) : NULL;
    read_conf(setup);
    if (!setup->conf && !setup->running)
        return cryo_fail(error, "there is no %.300s, and no slurmctld answers; set SLURM_CONF",
                         getenv("SLURM_CONF") ? getenv("SLURM_CONF") : setup->conf_path);
    cryo_path_from_self(CRYO_PLUGINS_FROM_BIN, path);
    if (!realpath(path, setup->own_plugins))
        cryo_copy(setup->own_plugins, sizeof setup->own_plugins, path);
    name_node(setup);
    if (setup->node_name && setup->cluster && !setup->shape)
        return cryo_fail(error, "the cluster has no node \"%s\"", setup->node);
    return read_machine(setup, error);
}

void cryo_setup_free(struct cryo_setup *setup)
{
    free(setup->conf);
    free(setup->running);
    cryo_cluster_destroy(setup->cluster);
}

struct cryo_conf_text cryo_setup_value(const struct cryo_setup *setup, const char *key)
{
    const struct cryo_conf_text value = cryo_conf_value(setup->conf, key);

    return value.text[0] ? value : cryo_conf_value(setup->running, key);
}

struct cryo_conf_text cryo_setup_path(const struct cryo_setup *setup, const char *name)
{
    struct cryo_conf_text path = {""};

    cryo_path_beside(path.text, sizeof path.text, *name == '/' ? "" : setup->conf_path, name);
    return path;
}

struct cryo_conf_text cryo_setup_plugstack(const struct cryo_setup *setup)
{
    const struct cryo_conf_text named = cryo_conf_value(setup->conf, "PlugStackConfig");

    return cryo_setup_path(setup, named.text[0] ? named.text : "plugstack.conf");
}

bool cryo_setup_spreads(const struct cryo_setup *setup, const char *partition)
{
    struct cryo_error unused;
    char *line = cryo_scontrol_show("partition", partition, &unused);
    const bool spreads = cryo_conf_says_yes(line, "LLN") ||
                         strcasestr(cryo_setup_value(setup, "SelectTypeParameters").text, "LLN");

    free(line);
    return spreads;
}

const struct cryo_gpu_reading *cryo_setup_gpus(const struct cryo_setup *setup, const char *library,
                                               double deadline_s)
{
    static struct cryo_gpu_reading reading;
    char program[PATH_MAX] = "";
    struct cryo_probe probe = {
        .program = program, .library = library ? library : "", .deadline_s = deadline_s};

    cryo_append(program, sizeof program, "%s%s", setup->own_plugins,
                "/" CRYO_LIBEXEC_FROM_PLUGIN "/cryo-gpu-probe");
    for (enum cryo_probe_answer answer = CRYO_PROBE_NOT_YET; answer == CRYO_PROBE_NOT_YET;)
        answer = cryo_probe_read(&probe, deadline_s, &reading);
    cryo_probe_stop(&probe);
    return &reading;
}

unsigned cryo_setup_device(const struct cryo_setup *setup, uint32_t gpu)
{
    const int minor = setup->machine.gpus[gpu].minor;

    return minor >= 0 ? (unsigned)minor : gpu;
}
