/* cryoctl place: builds an allocation from its options, for place_print.c to draw. */
#include <stdlib.h>

#include "commands.h"
#include "filter/identify.h"
#include "io/hwloc_topology.h"
#include "io/nvidia_driver.h"
#include "io/settings_file.h"
#include "place_print.h"

static const char HELP[] =
    "usage: cryoctl place [OPTION...] [--] [PROGRAM [ARGUMENT...]]\n"
    "\n"
    "Draws a node's sockets, cores and GPUs, and where a step's tasks would go.\n"
    "PROGRAM is what srun would run; it is not started.\n"
    "\n"
    "  --topology=FILE   an hwloc XML file, instead of this machine\n"
    "  --cores=LIST      the step's cores, in Slurm's numbers (default: all)\n"
    "  --gpus=LIST|none  the step's GPUs, counted in PCI order (default: all)\n"
    "  -n, --ntasks=N    its tasks on this node (default: 1)\n"
    "  --bind=auto|gpu-per-task\n"
    "  --json            print JSON\n"
    "\n"
    "example: cryoctl place -n5 -- relion_refine_mpi --gpu \"\" --j 4\n";

struct request {
    const char *topology;
    const char *cores;
    const char *gpus;
    uint32_t tasks;
    bool gpu_per_task;
    bool json;
    bool help;
};

static int read_arguments(struct request *request, int argc, char **argv, struct cryo_error *error)
{
    static const struct option options[] = {
        {"topology", required_argument, NULL, 't'},
        {"cores", required_argument, NULL, 'c'},
        {"gpus", required_argument, NULL, 'g'},
        {"ntasks", required_argument, NULL, 'n'},
        {"bind", required_argument, NULL, 'b'},
        {"cryo-bind", required_argument, NULL, 'b'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    for (int option = 0; (option = cryo_next_option(argc, argv, "+:hn:", options, error)) != -1;) {
        if (option == '?')
            return -1;
        if (option == 'n' && !(cryo_parse_count(optarg, &request->tasks) && request->tasks >= 1 &&
                               request->tasks <= CRYO_MAX_TASKS))
            return cryo_fail(error, "--ntasks=%.64s is not valid; use 1 to %d", optarg,
                             CRYO_MAX_TASKS);
        if (option == 'b' && !cryo_equal(optarg, "auto") && !cryo_equal(optarg, "gpu-per-task"))
            return cryo_fail(error, "--bind=%.64s is not valid; use auto or gpu-per-task", optarg);
        request->gpu_per_task =
            option == 'b' ? cryo_equal(optarg, "gpu-per-task") : request->gpu_per_task;
        request->topology = option == 't' ? optarg : request->topology;
        request->cores = option == 'c' ? optarg : request->cores;
        request->gpus = option == 'g' ? optarg : request->gpus;
        request->json |= option == 'j';
        request->help |= option == 'h';
    }
    return 0;
}

static int choose_gpus(const struct request *request, struct cryo_allocation *allocation,
                       struct cryo_error *error)
{
    const struct cryo_machine *machine = allocation->machine;
    struct cryo_set chosen = {0};
    char list[CRYO_MAX_GPUS * 4] = "";

    for (unsigned i = 0; !request->gpus && i < machine->gpu_count; i++)
        cryo_set_add(&chosen, i);
    if (request->gpus && !cryo_equal(request->gpus, "none") &&
        !cryo_set_parse(request->gpus, &chosen))
        return cryo_fail(error, "--gpus=%.64s is not valid; use a list such as 0,2-3, or none",
                         request->gpus);
    if (cryo_set_next(&chosen, (int)machine->gpu_count - 1) >= 0)
        return cryo_fail(
            error, "--gpus=%.64s is not valid: this machine has %u NVIDIA GPU%s, counted from 0",
            request->gpus, machine->gpu_count, cryo_plural(machine->gpu_count));
    CRYO_EACH_IN (gpu, &chosen)
        cryo_append(list, sizeof list, "%d,", gpu);
    (void)cryo_identify_gpus(machine, list, &(struct cryo_set){0}, true, &allocation->gpus);
    return 0;
}

static int choose_layout(const struct request *request, char **command, size_t length,
                         struct cryo_allocation *allocation, struct cryo_error *error)
{
    struct cryo_error broken;
    struct cryo_settings *settings = cryo_settings_load(NULL, getenv("SLURM_CONF"), &broken);
    const struct cryo_scan_input input = {.argv = command, .argc = length};
    struct cryo_identity identity = {0};
    int result = settings ? cryo_identify(settings, &settings->site, true,
                                          &(struct cryo_options){0}, &input, &identity, error)
                          : cryo_fail(error, "out of memory");

    allocation->workers = identity.profile ? cryo_workers_of(identity.profile, command, length)
                                           : (struct cryo_workers){CRYO_LAYOUT_WHOLE, "", 1};
    if (request->gpu_per_task && identity.profile && identity.profile->why_all_gpus)
        result = cryo_fail(error, "gpu-per-task is refused for %s, because %s",
                           identity.profile->name, identity.profile->why_all_gpus);
    if (request->gpu_per_task)
        allocation->workers.layout = CRYO_LAYOUT_GPU_PER_TASK;
    cryo_settings_destroy(settings);
    return result;
}

static int allocate(const struct request *request, char **command, size_t length,
                    struct cryo_allocation *allocation, struct cryo_error *error)
{
    static struct cryo_machine machine;

    if (cryo_hwloc_read(request->topology, &machine, error) != 0)
        return -1;
    if (!request->topology)
        cryo_driver_list(&machine);
    allocation->machine = &machine;
    allocation->cores = cryo_machine_all_cores(&machine);
    allocation->task_count = request->tasks;
    for (uint32_t task = 0; task < request->tasks; task++)
        allocation->ranks[task] = task;
    if ((request->cores &&
         cryo_machine_cores(&machine, request->cores, &allocation->cores, error) != 0) ||
        choose_gpus(request, allocation, error) != 0)
        return -1;
    return choose_layout(request, command, length, allocation, error);
}

enum cryo_exit cryo_place_command(int argc, char **argv)
{
    static struct cryo_allocation allocation;
    struct request request = {.tasks = 1};
    struct cryo_error error;

    if (read_arguments(&request, argc, argv, &error) != 0)
        return cryo_give_up(&error);
    if (request.help)
        return cryo_give_help(HELP);
    if (allocate(&request, argv + optind, (size_t)(argc - optind), &allocation, &error) != 0)
        return cryo_give_up(&error);
    if (request.json)
        cryo_print_json(cryo_place_json(&allocation));
    else
        cryo_place_print(&allocation);
    return CRYO_EXIT_OK;
}
