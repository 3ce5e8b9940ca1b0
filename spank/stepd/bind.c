/* Binds a step's tasks to their cores and memory, and sets the GPUs that each sees. */
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/nvidia_driver.h"
#include "stepd.h"

enum {
    PREFERRED_MANY = 5 /* from Linux 5.15 */
};

static bool is_wanted;
static bool has_cores;                                 /* without them, only GPUs are shared out */
static char step_gpus[CRYO_MAX_GPUS * CRYO_UUID_SIZE]; /* the step's CUDA_VISIBLE_DEVICES */
static struct cryo_machine machine;
static struct cryo_allocation allocation = {
    .machine = &machine, .workers = {CRYO_LAYOUT_WHOLE, "", 1}, .task_count = 1};

static void read_tasks(spank_t spank, struct cryo_step *step)
{
    char **argv = NULL;
    const size_t argc = cryo_job_argv(spank, &argv);

    if (step->is_batch || step->task_count < 1 || step->task_count > CRYO_MAX_TASKS)
        return;
    allocation.task_count = step->task_count;
    for (uint32_t task = 0; task < step->task_count; task++)
        (void)spank_get_item(spank, S_JOB_LOCAL_TO_GLOBAL_ID, task, &allocation.ranks[task]);
    allocation.workers = cryo_step_workers(step, argv, argc);
}

static const char *core_list(spank_t spank, spank_item_t whose)
{
    const char *list = NULL;

    return spank_get_item(spank, whose, &list) == ESPANK_SUCCESS ? list : NULL;
}

/* mpirun's daemon starts all of the job's ranks on its node, so it needs all the job's cores. */
static int find_cores(spank_t spank, const struct cryo_step *step, struct cryo_error *error)
{
    const char *list =
        core_list(spank, step->is_mpi_daemon ? S_JOB_ALLOC_CORES : S_STEP_ALLOC_CORES);

    if (!list)
        return cryo_fail(error, "Slurm did not say which cores it has");
    if (cryo_node_topology_load(step, &machine, error) != 0)
        return -1;
    return cryo_machine_cores(&machine, list, &allocation.cores, error);
}

void cryo_bind_prepare(spank_t spank, struct cryo_step *step)
{
    const bool verbose = step->options.bind_verbose;
    const char *why_not = cryo_step_why_not_bound(step);
    struct cryo_error error;

    if (why_not) {
        if (verbose)
            cryo_step_tell(step, "not bound: %s", why_not);
        return;
    }
    is_wanted = true;
    if (spank_getenv(spank, "CUDA_VISIBLE_DEVICES", step_gpus, sizeof step_gpus) != ESPANK_SUCCESS)
        step_gpus[0] = '\0';
    /* Slurm counts GPUs in PCI order. CUDA counts the fastest first, unless it is told not to. */
    if (step_gpus[0])
        (void)spank_setenv(spank, "CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);
    read_tasks(spank, step);
    has_cores = find_cores(spank, step, &error) == 0;
    step->has_gpus_hidden =
        cryo_step_hides_gpus(cryo_job_env(spank), &machine, core_list(spank, S_JOB_ALLOC_CORES));
    if (step->has_gpus_hidden)
        (void)spank_setenv(spank, "CUDA_VISIBLE_DEVICES", "", 1);
    if (!has_cores) {
        allocation.cores = (struct cryo_set){0};
        slurm_info("cryo: job %u is not bound: %s", step->job_id, error.text);
        if (verbose)
            cryo_step_tell(step, "not bound: %s", error.text);
    } else if (verbose) {
        const struct cryo_set cpus = cryo_machine_cpus(&machine, &allocation.cores);

        cryo_step_tell(step, "allocated CPUs %s; GPUs %s", cryo_set_show(&cpus).text,
                       step_gpus[0] ? step_gpus : "none");
    }
}

static struct cryo_set own_cpus(void)
{
    struct cryo_set cpus = {0};

    (void)syscall(SYS_sched_getaffinity, 0, sizeof cpus, &cpus);
    return cpus;
}

static bool bind_cpus(spank_t spank, const struct cryo_step *step, const struct cryo_place *place)
{
    const struct cryo_set wanted = cryo_machine_cpus(&machine, &place->cores);
    const struct cryo_set current = own_cpus();

    return has_cores &&
           cryo_step_binds_cpus(step, cryo_job_env(spank), place->is_arranged, &wanted, &current) &&
           syscall(SYS_sched_setaffinity, 0, sizeof wanted, &wanted) == 0;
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

/*
 * Only in the task, after Slurm's own binding, does a device cgroup show which GPUs it has. Returns
 * whether those are all of the step's, which --gpu-bind and similar options prevent.
 */
static bool find_gpus(spank_t spank)
{
    const struct cryo_set forbidden = cryo_forbidden_gpus(&machine);
    const bool is_in_pci_order =
        cryo_equal(cryo_job_getenv(spank, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
    const char *list = cryo_job_getenv(spank, "CUDA_VISIBLE_DEVICES");

    return cryo_identify_gpus(&machine, list, &forbidden, is_in_pci_order, &allocation.gpus) &&
           cryo_equal(list, step_gpus);
}

static void tell_place(struct cryo_step *step, struct cryo_place place, uint32_t task,
                       bool is_bound)
{
    const struct cryo_set cpus = own_cpus();
    char text[400] = "";

    if (task == 0)
        cryo_step_tell(step, "%s",
                       is_bound ? "bound to them"
                                : "not bound to them: --cpu-bind or Slurm's own binding stands");
    place.cores = cryo_machine_cores_of(&machine, &cpus);
    cryo_describe_place(&allocation, &place, text, sizeof text);
    cryo_step_tell(step, "%s %u: %s", step->is_batch ? "batch task" : "task",
                   task < allocation.task_count ? allocation.ranks[task] : task, text);
}

void cryo_bind_apply(spank_t spank, struct cryo_step *step, uint32_t task,
                     struct cryo_gpu_list *gpus)
{
    if (!is_wanted)
        return;

    const bool has_all_gpus = find_gpus(spank);
    if (!has_all_gpus || (step->binds_own_gpus && !step->is_batch)) {
        if (allocation.workers.layout == CRYO_LAYOUT_GPU_PER_TASK && step_gpus[0] && task == 0)
            cryo_step_tell(step,
                           "--cryo-bind=gpu-per-task gives way to the step's own GPU binding");
        allocation.workers.layout = CRYO_LAYOUT_WHOLE;
    }

    struct cryo_place place = cryo_place_task(&allocation, task < allocation.task_count ? task : 0);
    const bool is_bound = bind_cpus(spank, step, &place);
    if (step->binds_own_memory || !prefer_memory(&place.memory))
        place.memory = (struct cryo_set){0};
    if (allocation.workers.layout == CRYO_LAYOUT_GPU_PER_TASK && place.sees)
        (void)spank_setenv(spank, "CUDA_VISIBLE_DEVICES",
                           cryo_list_gpus(&allocation.gpus, place.sees, false).text, 1);
    const unsigned cores = cryo_set_count(&allocation.cores);
    cryo_tune_task(spank, step, cores ? CRYO_MAX(cores / CRYO_MAX(allocation.task_count, 1), 1) : 0,
                   is_bound);
    if (has_all_gpus)
        *gpus = cryo_list_gpus(&allocation.gpus, UINT32_MAX, true);
    if (step->options.bind_verbose && has_cores)
        tell_place(step, place, task, is_bound);

    const struct cryo_machine_gpu *far =
        has_cores && task == 0 && !step->is_covered ? cryo_far_gpu(&allocation) : NULL;
    if (far)
        cryo_step_tell(
            step,
            "none of this job's cores is on the socket of GPU %s, so copies to it are slower; "
            "Slurm keeps them together if gres.conf has Cores= and the job has "
            "--gres-flags=enforce-binding",
            far->pci);
}
