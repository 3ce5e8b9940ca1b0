#include "judge/judge.h"

/* A job that waits this long for a CPU is being kept from working. */
static const double KEPT_WAITING_PERCENT = 25;

/* A sample longer than this many intervals counts as that long, and one past GAP_S not at all. */
static const double GAP_INTERVALS = 4;
static const double GAP_S = 3;

enum {
    SLOTS_PER_WINDOW = 100,
    SILENT_WINDOWS = 8,
    MIN_LOOKS = 3,
    MAX_PIPES_PER_LOG = 3,
    /* In a window, this much I/O through files that cannot be followed is progress. */
    UNFOLLOWED_WRITE_BYTES = 4096,
    STORAGE_READ_BYTES = 1 << 20,
};

const char *cryo_verdict_name(enum cryo_verdict verdict)
{
    static const char *const names[] = {"none",         "stalled",   "io-blocked",
                                        "spin-waiting", "rank-lost", "gpu-lost",
                                        "starved",      "thrashing", "busy-silent"};

    return names[verdict];
}

/* Adds the latest slots to sum until it spans a window. */
static struct cryo_totals window_from(const struct cryo_judge *judge, struct cryo_totals sum)
{
    const size_t kept = CRYO_MIN(judge->count, CRYO_COUNT(judge->recent));

    for (size_t age = 1; age <= kept && sum.span_s < judge->config->window_s; age++)
        cryo_totals_add(&sum, &judge->recent[(judge->count - age) % CRYO_COUNT(judge->recent)]);
    return sum;
}

static double percent(const struct cryo_judge_config *config, const struct cryo_totals *window,
                      double seconds)
{
    return 100 * seconds / CRYO_MAX(window->span_s, config->window_s);
}

/* A log line is written once more for each pipe on its way, as through tee, and then also read. */
static double unfollowed_bytes(const struct cryo_totals *window)
{
    const double piped =
        CRYO_MIN(window->received_bytes, window->followed_bytes * MAX_PIPES_PER_LOG);

    return window->written_bytes - window->followed_bytes - piped;
}

static bool moves_data(const struct cryo_totals *window)
{
    return unfollowed_bytes(window) >= UNFOLLOWED_WRITE_BYTES ||
           window->storage_bytes >= STORAGE_READ_BYTES;
}

/* Short children take their waits with them, but one of them is nearly always found runnable. */
static double waited_s(const struct cryo_totals *window)
{
    const double found_s =
        window->runnable_s >= window->span_s / 2 ? window->runnable_s - window->cpu_s : 0;

    return CRYO_MAX(window->wait_s, found_s);
}

static bool gpus_compute(const struct cryo_judge_config *config, const struct cryo_totals *window)
{
    return percent(config, window, window->gpu_s) >= config->thresholds.idle_gpu_percent;
}

static bool cpus_compute(const struct cryo_judge_config *config, const struct cryo_totals *window)
{
    return percent(config, window, window->cpu_s) >= config->thresholds.idle_cpu_percent;
}

static bool cpus_idle(const struct cryo_judge_config *config, const struct cryo_totals *window)
{
    return !cpus_compute(config, window) &&
           percent(config, window, waited_s(window)) < KEPT_WAITING_PERCENT;
}

/* All that spin-waiting needs but the stacks: the same few threads burn all of the CPU time. */
static bool could_be_spinning(const struct cryo_judge_config *config,
                              const struct cryo_totals *window)
{
    return !cpus_idle(config, window) && !gpus_compute(config, window) && !moves_data(window) &&
           percent(config, window, window->side_cpu_s) < config->thresholds.idle_cpu_percent;
}

/*
 * Stacks are read only after a window without progress, and a verdict is due within half a window
 * more, so a quarter must stand for the whole. Once they have shown computing, it takes a whole
 * one.
 */
static bool stacks_show_waiting(const struct cryo_judge *judge)
{
    return judge->waiting_looks >= MIN_LOOKS &&
           judge->waiting_s >= judge->config->window_s / (judge->saw_computing ? 1 : 4);
}

bool cryo_judge_wants_look(const struct cryo_judge *judge, const struct cryo_sample *sample)
{
    const struct cryo_judge_config *config = judge->config;
    const double span_s = sample->totals.span_s;
    const bool is_undecided =
        judge->last_look == CRYO_STACKS_NOT_READ ||
        (judge->last_look == CRYO_STACKS_WAITING && !stacks_show_waiting(judge));

    if (sample->progress || sample->suspended || sample->busy_threads == 0 ||
        judge->judgement.quiet_s + span_s < config->window_s ||
        (!is_undecided && judge->since_look_s + span_s < config->window_s / 4))
        return false;

    const struct cryo_totals window = window_from(judge, sample->totals);
    return could_be_spinning(config, &window);
}

static void forget_looks(struct cryo_judge *judge)
{
    judge->last_look = CRYO_STACKS_NOT_READ;
    judge->waiting_s = 0;
    judge->waiting_looks = 0;
}

static void note_look(struct cryo_judge *judge, const struct cryo_sample *sample,
                      const struct cryo_totals *window, double span_s)
{
    if (sample->progress || sample->look == CRYO_STACKS_COMPUTING ||
        !could_be_spinning(judge->config, window))
        forget_looks(judge);
    judge->saw_computing =
        !sample->progress && (judge->saw_computing || sample->look == CRYO_STACKS_COMPUTING);
    judge->since_look_s = sample->look == CRYO_STACKS_NOT_READ ? judge->since_look_s + span_s : 0;
    if (sample->look != CRYO_STACKS_NOT_READ)
        judge->last_look = sample->look;
    if (sample->look == CRYO_STACKS_WAITING) {
        judge->waiting_s += span_s;
        judge->waiting_looks++;
    }
}

static bool is_starved(const struct cryo_judge *judge)
{
    const struct cryo_judgement *now = &judge->judgement;
    /* Where the kernel shares a core fairly between jobs, the greediest neighbour takes only half.
     */
    const double lowered = now->latest.neighbour[0] && !cryo_has_own_cores(now) ? 0.75 : 1;

    /* Ranks that spin crowd each other, and the stacks are about to say so. */
    return now->wait_percent >= KEPT_WAITING_PERCENT &&
           100 * now->wait_percent / (now->wait_percent + now->cpu_percent) >=
               lowered * judge->config->thresholds.starved_percent &&
           judge->last_look != CRYO_STACKS_WAITING;
}

/* For a job whose CPUs and GPUs have done nothing useful for a window. */
static enum cryo_verdict why_stuck(const struct cryo_judgement *now,
                                   const struct cryo_totals *window)
{
    if (now->latest.lost_gpu[0])
        return CRYO_VERDICT_GPU_LOST;
    if (now->latest.lost_rank[0])
        return CRYO_VERDICT_RANK_LOST;
    if (now->is_spinning)
        return CRYO_VERDICT_SPIN_WAITING;
    if (now->latest.is_idle_by_design)
        return CRYO_VERDICT_NONE;
    return now->latest.blocked_on[0] && window->blocked_s >= window->span_s / 2
               ? CRYO_VERDICT_IO_BLOCKED
               : CRYO_VERDICT_STALLED;
}

static enum cryo_verdict verdict_on(const struct cryo_judge *judge,
                                    const struct cryo_totals *window)
{
    const struct cryo_judge_config *config = judge->config;
    const struct cryo_judgement *now = &judge->judgement;
    const bool is_quiet = now->quiet_s >= config->window_s && !moves_data(window);

    if (window->span_s < config->window_s || now->latest.processes == 0)
        return CRYO_VERDICT_NONE;
    if (now->memory_percent >= config->thresholds.thrashing_percent)
        return CRYO_VERDICT_THRASHING;
    if (is_quiet && !gpus_compute(config, window) &&
        (cpus_idle(config, window) || now->is_spinning))
        return why_stuck(now, window);
    if (is_quiet && now->latest.lost_gpu[0] && window->gpu_lost_s >= config->window_s)
        return CRYO_VERDICT_GPU_LOST;
    if (is_starved(judge))
        return CRYO_VERDICT_STARVED;
    if (judge->still_s >= SILENT_WINDOWS * config->window_s &&
        (cpus_compute(config, window) || gpus_compute(config, window)))
        return CRYO_VERDICT_BUSY_SILENT;
    return CRYO_VERDICT_NONE;
}

/* Evidence that cannot be read is unknown, never idle. */
static const char *doubt_about(const struct cryo_judge_config *config,
                               const struct cryo_totals *window)
{
    if (window->gpu_unknown_s > 0)
        return "its GPUs may be working";
    if (gpus_compute(config, window))
        return "another of its GPUs is working";
    if (config->spans_nodes)
        return "its other nodes may be working";
    if (config->uses_daemon)
        return "its work may be running under a container daemon";
    if (window->unreadable_s > 0)
        return "some of its processes cannot be inspected";
    if (unfollowed_bytes(window) > 0 || window->storage_bytes > 0 ||
        window->stirring_s >= window->span_s / 4)
        return "it moves a little data that cannot be followed";
    return NULL;
}

static void keep_if_empty(char phrase[CRYO_PHRASE_SIZE], const char *known)
{
    if (!phrase[0])
        cryo_copy(phrase, CRYO_PHRASE_SIZE, known);
}

static void remember(struct cryo_judge *judge, const struct cryo_sample *sample, double span_s)
{
    const size_t slots = CRYO_COUNT(judge->recent);
    struct cryo_sample latest = *sample;

    if (judge->count == 0 || judge->recent[(judge->count - 1) % slots].span_s >=
                                 judge->config->window_s / SLOTS_PER_WINDOW)
        judge->recent[judge->count++ % slots] = (struct cryo_totals){0};
    latest.totals.span_s = span_s;
    cryo_totals_add(&judge->recent[(judge->count - 1) % slots], &latest.totals);

    if (!cryo_sample_has_line(sample)) {
        keep_if_empty(latest.last_line, judge->judgement.latest.last_line);
        keep_if_empty(latest.last_line_withheld, judge->judgement.latest.last_line_withheld);
    }
    keep_if_empty(latest.waiting_in, judge->judgement.latest.waiting_in);
    judge->judgement.latest = latest;
}

/* A long sample means that the watchdog did not run. Its work counts, but not all of its time. */
static double counted_span_s(const struct cryo_judge_config *config,
                             const struct cryo_sample *sample)
{
    const double longest_s = GAP_INTERVALS * config->interval_s;

    if (sample->suspended || sample->totals.span_s > CRYO_MAX(longest_s, GAP_S))
        return 0;
    return CRYO_MIN(sample->totals.span_s, longest_s);
}

const struct cryo_judgement *cryo_judge_add(struct cryo_judge *judge,
                                            const struct cryo_sample *sample)
{
    const struct cryo_judge_config *config = judge->config;
    const double span_s = counted_span_s(config, sample);
    struct cryo_judgement *now = &judge->judgement;
    struct cryo_sample counted = *sample;

    now->at_s += sample->totals.span_s;
    if (span_s == 0) /* waits and stalls that ran on through it say nothing */
        counted.totals = (struct cryo_totals){.cpu_s = sample->totals.cpu_s,
                                              .side_cpu_s = sample->totals.side_cpu_s,
                                              .gpu_s = sample->totals.gpu_s,
                                              .written_bytes = sample->totals.written_bytes,
                                              .followed_bytes = sample->totals.followed_bytes,
                                              .received_bytes = sample->totals.received_bytes,
                                              .storage_bytes = sample->totals.storage_bytes};
    remember(judge, &counted, span_s);

    const struct cryo_totals window = window_from(judge, (struct cryo_totals){0});
    now->quiet_s = sample->progress ? 0 : now->quiet_s + span_s;
    judge->still_s = sample->progress || moves_data(&window) ? 0 : judge->still_s + span_s;
    note_look(judge, sample, &window, span_s);
    now->cpu_percent = percent(config, &window, window.cpu_s);
    now->wait_percent = percent(config, &window, waited_s(&window));
    now->memory_percent = percent(config, &window, window.memory_s);
    now->gpu_percent = percent(config, &window, window.gpu_s);
    now->faults_per_s = percent(config, &window, window.major_faults) / 100;
    now->is_gpu_known = sample->gpus > 0 && window.gpu_unknown_s == 0;
    now->is_spinning = stacks_show_waiting(judge);
    now->verdict = verdict_on(judge, &window);
    now->doubt = cryo_verdict_is_stuck(now->verdict) ? doubt_about(config, &window) : NULL;
    return now;
}
