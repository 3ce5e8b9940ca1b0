#include "bind.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "apps/launcher.h"
#include "protocol/variables.h"
#include "tune.h"

enum {
    PREFERRED_MANY = 5 /* from Linux 5.15 */
};

void cryo_bind_hear_client(spank_t spank, struct cryo_binding *binding)
{
    const struct cryo_step_variable own = cryo_step_getenv(spank, CRYO_ENV_OWN_BINDING);

    (void)spank_unsetenv(spank, CRYO_ENV_OWN_BINDING);
    binding->is_own_cpus = strstr(own.text, "cpus") != NULL;
    binding->is_own_memory =
        strstr(own.text, "memory") || cryo_step_getenv(spank, "SLURM_MEM_BIND").text[0];
    binding->is_own_gpus = strstr(own.text, "gpus") != NULL;
}

static void choose_layout(spank_t spank, struct cryo_step *step, struct cryo_binding *binding)
{
    struct cryo_allocation *allocation = &binding->allocation;
    char **argv = NULL;
    int argc = 0;

    allocation->workers = (struct cryo_workers){CRYO_LAYOUT_WHOLE, "", 1};
    allocation->task_count = 1;
    if (step->is_batch || step->task_count < 1 || step->task_count > CRYO_MAX_TASKS)
        return;
    allocation->task_count = step->task_count;
    for (uint32_t task = 0; task < step->task_count; task++)
        (void)spank_get_item(spank, S_JOB_LOCAL_TO_GLOBAL_ID, task, &allocation->ranks[task]);
    if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) == ESPANK_SUCCESS && argv)
        allocation->workers = cryo_workers_of(step->profile, argv, (size_t)argc);
    if (step->options.bind_gpu_per_task && step->profile->why_all_gpus)
        cryo_step_tell(step, "--cryo-bind=gpu-per-task is refused for %s, because %s; auto is used",
                       step->profile->name, step->profile->why_all_gpus);
    else if (step->options.bind_gpu_per_task)
        allocation->workers.layout = CRYO_LAYOUT_DEALT;
}

/* Slurm gives an exclusive job the node's GPUs, or else all of its cores. */
static bool may_hide_gpus(spank_t spank, const struct cryo_binding *binding)
{
    static const char *const signs[] = {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE",
                                        "CUDA_VISIBLE_DEVICES"};
    const struct cryo_machine *machine = &binding->topology.machine;
    const char *list = NULL;
    struct cryo_set cores;

    for (size_t i = 0; i < CRYO_COUNT(signs); i++)
        if (cryo_step_getenv(spank, signs[i]).text[0])
            return false;
    return machine->slurm_has_gpus && !cryo_step_shares_gpus(spank) &&
           spank_get_item(spank, S_JOB_ALLOC_CORES, &list) == ESPANK_SUCCESS && list &&
           cryo_set_parse(list, &cores) && cryo_set_count(&cores) < machine->core_count;
}

/* mpirun starts these with `srun --cpu-bind=none`, so that its ranks may use all of the job's
 * cores. */
static bool runs_mpi_daemon(spank_t spank)
{
    char **argv = NULL;
    int argc = 0;

    if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS || argc < 1 || !argv)
        return false;

    return cryo_is_mpi_daemon(cryo_basename(argv[0]));
}

static int find_cores(spank_t spank, const struct cryo_step *step, struct cryo_binding *binding,
                      struct cryo_error *error)
{
    const spank_item_t whose = binding->is_mpi_daemon ? S_JOB_ALLOC_CORES : S_STEP_ALLOC_CORES;
    const char *cores = NULL;

    if (spank_get_item(spank, whose, &cores) != ESPANK_SUCCESS || !cores)
        return cryo_fail(error, "Slurm did not say which cores it has");
    if (cryo_node_topology_load(&binding->topology, step, error) != 0)
        return -1;
    return cryo_machine_cores(&binding->topology.machine, cores, &binding->allocation.cores, error);
}

void cryo_bind_prepare(spank_t spank, struct cryo_step *step, struct cryo_binding *binding)
{
    const bool verbose = step->options.bind_verbose;
    struct cryo_allocation *allocation = &binding->allocation;
    struct cryo_error error;

    if (step->options.bind_off || step->audit) {
        if (verbose)
            cryo_step_tell(step, "not bound: %s", step->audit ? "audit mode" : "--cryo-bind=off");
        return;
    }
    binding->is_wanted = true;
    binding->is_mpi_daemon = runs_mpi_daemon(spank);
    allocation->machine = &binding->topology.machine;
    if (spank_getenv(spank, "CUDA_VISIBLE_DEVICES", binding->step_gpus,
                     sizeof binding->step_gpus) != ESPANK_SUCCESS)
        binding->step_gpus[0] = '\0';
    /* Slurm counts GPUs in PCI order. CUDA counts the fastest first, unless it is told not to. */
    if (binding->step_gpus[0])
        (void)spank_setenv(spank, "CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);
    choose_layout(spank, step, binding);
    binding->has_cores = find_cores(spank, step, binding, &error) == 0;
    step->has_gpus_hidden = may_hide_gpus(spank, binding);
    if (step->has_gpus_hidden)
        (void)spank_setenv(spank, "CUDA_VISIBLE_DEVICES", "", 1);
    if (!binding->has_cores) {
        allocation->cores = (struct cryo_set){0};
        slurm_info("cryo: job %u is not bound: %s", step->job_id, error.text);
        if (verbose)
            cryo_step_tell(step, "not bound: %s", error.text);
    } else if (verbose) {
        const struct cryo_set cpus = cryo_machine_cpus(allocation->machine, &allocation->cores);

        cryo_step_tell(step, "allocated CPUs %s; GPUs %s", cryo_set_show(&cpus).text,
                       binding->step_gpus[0] ? binding->step_gpus : "none");
    }
}

static struct cryo_set own_cpus(void)
{
    struct cryo_set cpus = {0};

    (void)syscall(SYS_sched_getaffinity, 0, sizeof cpus, &cpus);
    return cpus;
}

/* A task plugin's default yields to cores that were chosen for a GPU, and to nothing else. */
static bool bind_cpus(spank_t spank, const struct cryo_step *step,
                      const struct cryo_binding *binding, const struct cryo_place *place)
{
    const struct cryo_set cpus = cryo_machine_cpus(binding->allocation.machine, &place->cores);
    const struct cryo_set now = own_cpus();
    /* slurmstepd sets this for --cpu-bind or a task plugin. A batch step can only inherit it. */
    const bool is_whole_job = step->is_batch || binding->is_mpi_daemon;
    const bool slurm_has_bound =
        !is_whole_job && cryo_step_getenv(spank, "SLURM_CPU_BIND_TYPE").text[0];

    if (!binding->has_cores || (binding->is_own_cpus && !is_whole_job) ||
        (!place->is_arranged && (slurm_has_bound || !cryo_set_includes(&now, &cpus))))
        return false;
    return syscall(SYS_sched_setaffinity, 0, sizeof cpus, &cpus) == 0;
}

static bool prefer_memory(const struct cryo_set *nodes)
{
    const unsigned count = cryo_set_count(nodes);
    int mode = MPOL_DEFAULT;

    return count > 0 && syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0) == 0 &&
           mode == MPOL_DEFAULT &&
           syscall(SYS_set_mempolicy, count == 1 ? MPOL_PREFERRED : PREFERRED_MANY, nodes,
                   CRYO_SET_LIMIT) == 0;
}

/* Returns whether the task has all of the step's GPUs, which --gpu-bind and its kin prevent. */
static bool find_gpus(spank_t spank, struct cryo_binding *binding)
{
    struct cryo_allocation *allocation = &binding->allocation;
    const struct cryo_set forbidden = cryo_forbidden_gpus(allocation->machine);
    const bool is_in_pci_order =
        cryo_equal(cryo_step_getenv(spank, "CUDA_DEVICE_ORDER").text, "PCI_BUS_ID");
    char list[sizeof binding->step_gpus];

    if (spank_getenv(spank, "CUDA_VISIBLE_DEVICES", list, sizeof list) != ESPANK_SUCCESS)
        list[0] = '\0';
    return cryo_identify_gpus(allocation->machine, list, &forbidden, is_in_pci_order,
                              &allocation->gpus) &&
           strcmp(list, binding->step_gpus) == 0;
}

static void tell_place(struct cryo_step *step, const struct cryo_binding *binding,
                       struct cryo_place place, uint32_t task, bool is_bound)
{
    const struct cryo_allocation *allocation = &binding->allocation;
    const struct cryo_set cpus = own_cpus();
    char text[400] = "";

    if (task == 0)
        cryo_step_tell(step, "%s",
                       is_bound ? "bound to them"
                                : "not bound to them: --cpu-bind or Slurm's own binding stands");
    place.cores = cryo_machine_cores_of(allocation->machine, &cpus);
    cryo_describe_place(allocation, &place, text, sizeof text);
    cryo_step_tell(step, "%s %u: %s", step->is_batch ? "batch task" : "task",
                   task < allocation->task_count ? allocation->ranks[task] : task, text);
}

void cryo_bind_apply(spank_t spank, struct cryo_step *step, struct cryo_binding *binding,
                     uint32_t task, struct cryo_gpu_list *gpus)
{
    struct cryo_allocation *allocation = &binding->allocation;

    if (!binding->is_wanted)
        return;

    const bool has_all_gpus = find_gpus(spank, binding);
    if (!has_all_gpus || (binding->is_own_gpus && !step->is_batch)) {
        if (allocation->workers.layout == CRYO_LAYOUT_DEALT && binding->step_gpus[0] && task == 0)
            cryo_step_tell(step,
                           "--cryo-bind=gpu-per-task gives way to the step's own GPU binding");
        allocation->workers.layout = CRYO_LAYOUT_WHOLE;
    }

    struct cryo_place place = cryo_place_task(allocation, task < allocation->task_count ? task : 0);
    const bool is_bound = bind_cpus(spank, step, binding, &place);
    if (binding->is_own_memory || !prefer_memory(&place.memory))
        place.memory = (struct cryo_set){0};
    if (allocation->workers.layout == CRYO_LAYOUT_DEALT && place.sees)
        (void)spank_setenv(spank, "CUDA_VISIBLE_DEVICES",
                           cryo_list_gpus(&allocation->gpus, place.sees, false).text, 1);
    const unsigned cores = cryo_set_count(&allocation->cores);
    cryo_tune_task(spank, step,
                   cores ? CRYO_MAX(cores / CRYO_MAX(allocation->task_count, 1), 1) : 0, is_bound);
    if (has_all_gpus)
        *gpus = cryo_list_gpus(&allocation->gpus, UINT32_MAX, true);
    if (step->options.bind_verbose && binding->has_cores)
        tell_place(step, binding, place, task, is_bound);

    const struct cryo_machine_gpu *far =
        binding->has_cores && task == 0 && !step->is_covered ? cryo_far_gpu(allocation) : NULL;
    if (far)
        cryo_step_tell(
            step,
            "none of this job's cores is on the socket of GPU %s, so copies to it are slower; "
            "Slurm keeps them together if gres.conf has Cores= and the job has "
            "--gres-flags=enforce-binding",
            far->pci);
}
