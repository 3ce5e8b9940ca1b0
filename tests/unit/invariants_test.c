/* The filter's invariants, over generated clusters and requests. A failure names its seed. */
#include "filter/environment.h"
#include "filter/record.h"
#include "slurm_model.h"

/* One task with --ntasks-per-node=1 could not run a step of several. */
static enum kind kind_of(const struct trial *trial)
{
    const bool has_step_tasks = strstr(trial->script->text, "srun -n");

    return has_step_tasks && trial->asked->tasks_per_node > 1 ? RANKED : trial->script->kind;
}

static bool is_changed(const struct trial *trial, enum kind kind)
{
    return kind_of(trial) == kind && trial->decision.outcome == CRYO_CHANGED;
}

static bool is_unchanged(const struct trial *trial, const struct cryo_decision *decision)
{
    struct cryo_env_edits edits;

    cryo_environment_edits(trial->asked, decision, NULL, &edits);
    return decision->outcome == CRYO_NOT_OURS &&
           cryo_request_equal(trial->asked, &decision->given) && edits.count == 0;
}

PROPERTY(a_job_that_is_not_ours_is_unchanged)
{
    return trial->script->kind == OTHER ? holds_if(is_unchanged(trial, &trial->decision))
                                        : DOES_NOT_APPLY;
}

/* Whether a job that keeps its tasks was cut to one node from the several that it needed. */
static bool is_packed(const struct trial *trial)
{
    return is_changed(trial, RANKED) && trial->asked->max_nodes != 1 &&
           tasks_of(trial->asked) > 1 &&
           tasks_of(trial->asked) * trial->asked->cpus_per_task > cpus_of(trial->given);
}

PROPERTY(memory_per_node_or_gpu_changes_only_when_ranks_are_packed)
{
    const struct cryo_memory asked = trial->asked->memory;

    if ((asked.kind != CRYO_MEM_PER_NODE && asked.kind != CRYO_MEM_PER_GPU) ||
        (is_changed(trial, RANKED) && !holders(trial, trial->asked)))
        return DOES_NOT_APPLY;
    return holds_if(trial->given->memory.kind == asked.kind && trial->given->memory.mb == asked.mb);
}

static enum result packing_keeps_the_memory_of_every_node_in(struct trial *trial)
{
    uint64_t most_tasks = 0;

    if (!is_packed(trial) || trial->asked->memory.kind != CRYO_MEM_PER_NODE)
        return DOES_NOT_APPLY;
    for (const struct node *node = trial->nodes; node < trial->nodes + trial->node_count; node++)
        if (node->gpus >= gpus_of(trial->asked) && node->mem_mb >= trial->asked->memory.mb)
            most_tasks = CRYO_MAX(most_tasks, node->cpus / trial->asked->cpus_per_task);

    const uint64_t nodes = most_tasks ? cryo_div_up(tasks_of(trial->asked), most_tasks) : 1;
    return holds_if(trial->given->memory.mb == trial->asked->memory.mb * nodes &&
                    trial->given->cpus_per_task * 2 >= trial->asked->cpus_per_task);
}

/* Few generated requests are packed. */
TEST(packing_keeps_the_memory_of_every_node)
{
    check_property(packing_keeps_the_memory_of_every_node_in, 10);
}

PROPERTY(memory_per_cpu_keeps_its_total_up_to_a_whole_node)
{
    uint64_t max_mb = 0;

    if (trial->decision.outcome != CRYO_CHANGED ||
        memory_of(trial, trial->asked).kind != CRYO_MEM_PER_CPU)
        return DOES_NOT_APPLY;
    for (size_t i = 0; i < trial->node_count; i++)
        if (trial->nodes[i].gpus >= gpus_of(trial->asked))
            max_mb = CRYO_MAX(max_mb, trial->nodes[i].mem_mb);

    const uint64_t due_mb = CRYO_MIN(mem_of(trial, trial->asked), max_mb);
    const uint64_t given_mb = mem_of(trial, trial->given);
    if (kind_of(trial) != MIXED)
        return holds_if(given_mb == due_mb);
    return holds_if(memory_of(trial, trial->given).kind == CRYO_MEM_PER_CPU && given_mb >= due_mb &&
                    given_mb < due_mb + cryo_round_up(cpus_of(trial->given), trial->threads));
}

PROPERTY(a_job_that_fitted_a_node_still_fits_every_node_that_it_did)
{
    const unsigned before = holders(trial, trial->asked);

    if (!before || nodes_of(trial->asked) > 1)
        return DOES_NOT_APPLY;
    return holds_if(trial->decision.outcome != CRYO_REFUSED &&
                    (holders(trial, trial->given) & before) == before);
}

PROPERTY(a_changed_job_fits_one_node_with_all_of_its_gpus)
{
    if (trial->decision.outcome != CRYO_CHANGED ||
        (kind_of(trial) == MIXED && !gpus_of(trial->asked)))
        return DOES_NOT_APPLY;
    return holds_if(trial->given->max_nodes == 1 && holders(trial, trial->given) &&
                    gpus_of(trial->given) == gpus_of(trial->asked));
}

PROPERTY(a_threaded_job_ends_between_floor_and_ceiling)
{
    const uint64_t gpus = gpus_of(trial->asked);
    uint64_t smallest = UINT64_MAX;
    uint64_t reaching = UINT64_MAX;

    if (!is_changed(trial, THREADED) || !gpus || trial->asked->client_waits ||
        trial->script->pins || trial->script->step_cpus || trial->script->threads)
        return DOES_NOT_APPLY;
    for (const struct node *node = trial->nodes; node < trial->nodes + trial->node_count; node++) {
        if (node->gpus < gpus || node->mem_mb < mem_of(trial, trial->given))
            continue;
        if (node->mem_mb == mem_of(trial, trial->given)) /* like an exclusive job */
            return DOES_NOT_APPLY;
        const uint64_t cores = node->cpus * gpus / node->gpus / trial->threads;
        const uint64_t share = CRYO_MAX(cores, 1) * trial->threads;
        smallest = CRYO_MIN(smallest, share);
        reaching = share >= 4 * gpus ? CRYO_MIN(reaching, share) : reaching;
    }
    const uint64_t raised = CRYO_MAX(cpus_of(trial->asked), CRYO_MIN(4 * gpus, smallest));
    const uint64_t ceiling = reaching != UINT64_MAX ? reaching : smallest;
    return holds_if(cpus_of(trial->given) == CRYO_MIN(raised, ceiling));
}

PROPERTY(a_ranked_or_mixed_job_keeps_its_tasks_and_is_raised_only_within_its_share)
{
    const uint64_t cpus = cpus_of(trial->given);
    const unsigned holding = holders(trial, trial->given);

    if (kind_of(trial) != RANKED && kind_of(trial) != MIXED)
        return DOES_NOT_APPLY;
    for (size_t i = 0; cpus > cpus_of(trial->asked) && i < trial->node_count; i++)
        if ((holding >> i & 1) &&
            cpus > CRYO_MAX(trial->nodes[i].cpus * gpus_of(trial->asked) / trial->nodes[i].gpus,
                            trial->threads))
            return BROKEN;
    return holds_if(tasks_of(trial->given) == tasks_of(trial->asked) &&
                    trial->given->tasks_per_node == trial->asked->tasks_per_node &&
                    nodes_of(trial->given) == nodes_of(trial->asked));
}

PROPERTY(a_mixed_job_is_cut_only_if_slurm_would_never_run_it)
{
    const bool is_one_node = trial->asked->max_nodes == 1 || tasks_of(trial->asked) == 1;

    if (kind_of(trial) != MIXED)
        return DOES_NOT_APPLY;
    return holds_if(cpus_of(trial->given) >= cpus_of(trial->asked) ||
                    (is_one_node && !holders(trial, trial->asked)));
}

/* The variable as the job will see it, where sbatch had set it to `before`. 0 is unset. */
static uint64_t variable(const struct cryo_env_edits *edits, const char *name, uint64_t before)
{
    for (const struct cryo_env_edit *edit = edits->edit; edit < edits->edit + edits->count; edit++)
        if (cryo_equal(edit->name, name) && edit->kind != CRYO_EDIT_AT_LAUNCH &&
            (before || edit->kind == CRYO_EDIT_SET))
            return edit->kind == CRYO_EDIT_UNSET ? 0 : strtoull(edit->value, NULL, 10);
    return before;
}

PROPERTY(the_environment_agrees_so_that_srun_starts_one_copy)
{
    const struct cryo_request *asked = trial->asked;
    struct cryo_env_edits edits;

    if (!is_changed(trial, THREADED) || asked->client_waits)
        return DOES_NOT_APPLY;
    cryo_environment_edits(asked, &trial->decision, NULL, &edits);

    const uint64_t tasks = variable(&edits, "SLURM_NTASKS", asked->tasks);
    const uint64_t per_task = variable(&edits, "SLURM_CPUS_PER_TASK", asked->cpus_per_task);
    const uint64_t per_gpu = asked->cpus_per_gpu ? cpus_of(trial->given) / gpus_of(asked) : 0;
    const bool stale_memory =
        trial->given->memory.kind == CRYO_MEM_PER_NODE &&
        variable(&edits, "SLURM_MEM_PER_CPU", asked->memory.kind == CRYO_MEM_PER_CPU);
    return holds_if((tasks == 1 || (tasks == 0 && per_task == 0)) &&
                    variable(&edits, "SLURM_NTASKS_PER_NODE", asked->tasks_per_node) ==
                        (asked->tasks_per_node != 0) &&
                    variable(&edits, "SLURM_CPUS_PER_GPU", asked->cpus_per_gpu) == per_gpu &&
                    per_task == (per_gpu ? 0 : trial->given->cpus_per_task) && !stale_memory &&
                    !(per_task && variable(&edits, "SLURM_CPUS_PER_GPU", asked->cpus_per_gpu)) &&
                    variable(&edits, "SLURM_GPUS", cryo_gpus_total(&asked->gpus[CRYO_PER_JOB])) ==
                        cryo_gpus_total(&trial->given->gpus[CRYO_PER_JOB]));
}

PROPERTY(nothing_is_cut_under_a_count_that_a_step_or_client_relies_on)
{
    const uint64_t asked = cpus_of(trial->asked);
    const uint64_t given = cpus_of(trial->given);

    if (trial->asked->client_waits)
        return holds_if(cryo_request_same_tasks(trial->asked, trial->given) &&
                        cryo_request_same_cpus(trial->asked, trial->given));
    if (trial->script->pins)
        return holds_if(given == asked && trial->given->memory.kind == trial->asked->memory.kind);
    return trial->script->step_cpus ? holds_if(given >= CRYO_MIN(asked, trial->script->step_cpus))
                                    : DOES_NOT_APPLY;
}

PROPERTY(a_thread_count_is_undercut_only_to_fit_a_node)
{
    struct cryo_request one_more = *trial->given;

    if (!is_changed(trial, THREADED) || !trial->script->threads)
        return DOES_NOT_APPLY;
    one_more.cpus_per_task++;
    return holds_if(cpus_of(trial->given) >=
                        CRYO_MIN(cpus_of(trial->asked), trial->script->threads) ||
                    !holders(trial, &one_more));
}

PROPERTY(deciding_twice_equals_deciding_once)
{
    struct cryo_submission again = trial->submission;
    struct cryo_decision second;

    if (trial->decision.outcome != CRYO_CHANGED)
        return DOES_NOT_APPLY;
    again.request = *trial->given;
    cryo_decide(&trial->context, &again, &second);
    return holds_if(second.outcome == CRYO_UNCHANGED &&
                    cryo_request_equal(trial->given, &second.given));
}

static struct cryo_decision decide_with_cache(const struct trial *trial,
                                              struct cryo_submission *job)
{
    struct cryo_decision decision;

    job->options.cache = CRYO_CACHE_RAM;
    job->options.cache_mb = 5000;
    cryo_decide(&trial->context, job, &decision);
    return decision;
}

PROPERTY(a_ram_cache_adds_its_size_or_is_refused)
{
    struct cryo_submission job = trial->submission;
    const struct cryo_decision with = decide_with_cache(trial, &job);
    const uint64_t before_mb = mem_of(trial, trial->asked);
    struct cryo_request larger = *trial->asked;

    if (nodes_of(trial->asked) > 1 || !before_mb || !holders(trial, trial->asked))
        return DOES_NOT_APPLY;
    larger.memory = (struct cryo_memory){CRYO_MEM_PER_NODE, before_mb + 5000};
    /* Memory that follows its tasks cannot promise the cache to each of several nodes. */
    const bool is_left_alone =
        trial->asked->client_waits && trial->decision.outcome == CRYO_UNCHANGED;
    const bool may_spread =
        (kind_of(trial) != THREADED || is_left_alone) && trial->asked->max_nodes != 1 &&
        trial->asked->memory.kind != CRYO_MEM_PER_NODE && strstr(with.note, "unevenly");
    if (with.outcome == CRYO_REFUSED)
        return holds_if((may_spread || !holders(trial, &larger)) &&
                        cryo_request_equal(trial->asked, &with.given));

    /* Memory per CPU or GPU is rounded up to whole megabytes. */
    const uint64_t added_mb = mem_of(trial, &with.given) - before_mb;
    return holds_if(added_mb >= 5000 &&
                    added_mb <= 5000 + cpus_of(trial->asked) + cpus_of(&with.given) + 8);
}

PROPERTY(a_ram_cache_is_added_once)
{
    struct cryo_submission job = trial->submission;
    const struct cryo_decision first = decide_with_cache(trial, &job);
    struct cryo_comment_tag tag = cryo_record_tag(&first);
    char comment[CRYO_RECORD_SIZE];

    if (first.outcome != CRYO_CHANGED)
        return DOES_NOT_APPLY;
    cryo_admin_comment_write(comment, sizeof comment, "cryo: a record", &tag);
    job.request = first.given;
    job.has_cache_reserved = cryo_admin_comment_read(comment, &tag) && tag.cache_reserved;

    const struct cryo_decision second = decide_with_cache(trial, &job);
    return holds_if(cryo_request_equal(&first.given, &second.given));
}

PROPERTY(a_job_passes_unchanged_until_the_nodes_are_known)
{
    struct cryo_decision decision;

    cryo_decide(&(struct cryo_context){.settings = trial->context.settings}, &trial->submission,
                &decision);
    return holds_if(is_unchanged(trial, &decision));
}

PROPERTY(a_snapshot_gives_the_same_changes_but_refuses_nothing)
{
    struct cryo_decision unsure;

    trial->context.confirmed = false;
    cryo_decide(&trial->context, &trial->submission, &unsure);
    return holds_if(unsure.outcome != CRYO_REFUSED &&
                    cryo_request_equal(trial->given, &unsure.given));
}

PROPERTY(only_what_cannot_run_is_refused)
{
    struct cryo_request least = *trial->asked;

    if (trial->decision.outcome != CRYO_REFUSED)
        return DOES_NOT_APPLY;
    least.cpus_per_gpu = least.cpus_per_task = least.tasks = 0;
    if (kind_of(trial) == THREADED && least.memory.kind == CRYO_MEM_PER_CPU)
        least.memory.mb = 1;
    const bool can_shrink = kind_of(trial) == THREADED && !trial->asked->client_waits;
    return holds_if(!holders(trial, can_shrink ? &least : trial->asked) &&
                    strchr(trial->decision.note, ';'));
}

RUN(T(a_job_that_is_not_ours_is_unchanged),
    T(memory_per_node_or_gpu_changes_only_when_ranks_are_packed),
    T(packing_keeps_the_memory_of_every_node), T(memory_per_cpu_keeps_its_total_up_to_a_whole_node),
    T(a_job_that_fitted_a_node_still_fits_every_node_that_it_did),
    T(a_changed_job_fits_one_node_with_all_of_its_gpus),
    T(a_threaded_job_ends_between_floor_and_ceiling),
    T(a_ranked_or_mixed_job_keeps_its_tasks_and_is_raised_only_within_its_share),
    T(a_mixed_job_is_cut_only_if_slurm_would_never_run_it),
    T(the_environment_agrees_so_that_srun_starts_one_copy),
    T(nothing_is_cut_under_a_count_that_a_step_or_client_relies_on),
    T(a_thread_count_is_undercut_only_to_fit_a_node), T(deciding_twice_equals_deciding_once),
    T(a_ram_cache_adds_its_size_or_is_refused), T(a_ram_cache_is_added_once),
    T(a_job_passes_unchanged_until_the_nodes_are_known),
    T(a_snapshot_gives_the_same_changes_but_refuses_nothing), T(only_what_cannot_run_is_refused))
