/* Compares each thread's schedstat, state and I/O counters with those of the last sample. */
#include "threads.h"

#include "util/array.h"
#include "util/text.h"

/* A thread is busy if it runs for this part of a sample, or wants to run for that part. */
static const double BUSY_RUNNING = 0.05;
static const double BUSY_RUNNABLE = 0.5;

static struct cryo_thread *find(const struct cryo_threads *threads, const struct cryo_thread *key)
{
    struct cryo_thread *found =
        threads->count ? bsearch(key, threads->all, threads->count, sizeof *key, cryo_compare_ids)
                       : NULL;

    return found && found->pid == key->pid ? found : NULL;
}

/* A sleeping thread that has not run cannot have changed, so only its schedstat is read. */
static void read_thread(struct cryo_thread *thread, const struct cryo_thread *old)
{
    struct cryo_stat stat;
    char text[128];
    const bool has_times =
        cryo_proc_peek(thread->pid, thread->tid, "schedstat", text, sizeof text) > 0;

    thread->run_ns = cryo_number_after(text, "");
    thread->wait_ns = cryo_number_after(text, " ");
    thread->has_run = thread->run_ns != old->run_ns || !has_times;
    thread->read_bytes = old->read_bytes;
    if (!thread->has_run && old->state == 'S') {
        thread->state = 'S';
    } else if (cryo_proc_stat(thread->pid, thread->tid, &stat)) {
        thread->state = stat.state;
        if (!has_times) { /* a kernel without CONFIG_SCHED_INFO */
            thread->run_ns = (uint64_t)(cryo_ticks_to_s((double)stat.own_ticks) * 1e9);
            thread->has_run = thread->run_ns != old->run_ns;
        }
    }
}

/* srun's reads of its tasks' output are not always counted, so use its writes, which match them. */
static void count_received(struct cryo_thread *thread, bool is_srun, struct cryo_totals *totals)
{
    const uint64_t before = thread->read_bytes;
    char text[256];

    if (!thread->has_run)
        return;
    thread->read_bytes =
        !thread->is_busy && cryo_proc_peek(thread->pid, thread->tid, "io", text, sizeof text) > 0
            ? cryo_number_after(text, is_srun ? "wchar: " : "rchar: ")
            : 0;
    if (before) /* a process's first reads are of its own libraries */
        totals->received_bytes += cryo_increase(before, thread->read_bytes);
}

static void count_times(struct cryo_threads *now, struct cryo_thread *thread,
                        const struct cryo_thread *old, bool was_seen_before,
                        struct cryo_sample *sample)
{
    struct cryo_totals *totals = &sample->totals;
    const double run_s = cryo_increase(old->run_ns, thread->run_ns) / 1e9;
    /* The kernel counts a wait for a CPU only once that wait has ended. */
    const double wait_s =
        !thread->has_run && thread->state == 'R' && old->state == 'R'
            ? totals->span_s
            : CRYO_MIN(cryo_increase(old->wait_ns, thread->wait_ns) / 1e9, totals->span_s);

    totals->wait_s += wait_s;
    if (thread->state == 'R')
        totals->runnable_s = totals->span_s;
    if (!was_seen_before)
        return;
    now->cpu_s += run_s;
    thread->is_busy = thread->state != 'T' && (run_s >= BUSY_RUNNING * totals->span_s ||
                                               run_s + wait_s >= BUSY_RUNNABLE * totals->span_s);
    sample->busy_threads += thread->is_busy;
    if (thread->is_busy)
        thread->busy_s = run_s;
    else
        totals->other_cpu_s += run_s;
}

static void note_file_wait(struct cryo_threads *now, struct cryo_thread *thread,
                           const struct cryo_thread *old, struct cryo_sample *sample)
{
    if (!thread->has_run && old->file_wait != CRYO_FILE_WAIT_UNKNOWN)
        thread->file_wait = old->file_wait;
    else if (thread->state == 'D' || (thread->state == 'S' && !sample->progress))
        thread->file_wait = cryo_file_wait_of(thread->pid, thread->tid, thread->state);
    now->is_faulting |= thread->file_wait == CRYO_FILE_WAIT_FAULT;
    /* A thread whose file calls keep returning is on slow storage, not dead storage. */
    if (thread->has_run && thread->file_wait >= CRYO_FILE_WAIT_FAULT &&
        old->file_wait >= CRYO_FILE_WAIT_FAULT)
        sample->totals.light_activity_s = sample->totals.span_s;
}

static void add_process(const struct cryo_threads *before, struct cryo_threads *now,
                        const struct cryo_process *process, struct cryo_sample *sample)
{
    static const struct cryo_thread new_thread;
    DIR *list = cryo_proc_list(process->pid, "task");

    for (pid_t tid = 0; (tid = cryo_proc_next(list, NULL)) >= 0;) {
        struct cryo_thread *all = now->count < CRYO_MAX_THREADS_READ
                                      ? cryo_grow(now->all, now->count, sizeof *all)
                                      : NULL;

        if (!all) {
            sample->totals.unreadable_s = sample->totals.span_s;
            continue;
        }
        now->all = all;
        struct cryo_thread *thread = &all[now->count++];
        *thread = (struct cryo_thread){.pid = process->pid, .tid = tid};

        const struct cryo_thread *old = process->was_seen_before ? find(before, thread) : NULL;
        old = old ? old : &new_thread;
        read_thread(thread, old);
        count_times(now, thread, old, process->was_seen_before, sample);
        count_received(thread, cryo_equal(process->stat.name, "srun"), &sample->totals);
        note_file_wait(now, thread, old, sample);
    }
}

static void name_blocked(struct cryo_threads *threads, struct cryo_sample *sample)
{
    const struct cryo_thread *worst = NULL;

    for (size_t i = 0; i < threads->count; i++) {
        const struct cryo_thread *thread = &threads->all[i];

        if (!thread->has_run &&
            thread->file_wait > (worst ? worst->file_wait : CRYO_FILE_WAIT_NONE))
            worst = thread;
    }
    if (!worst)
        return;
    sample->totals.blocked_s = sample->totals.span_s;
    cryo_copy(sample->blocked_on, sizeof sample->blocked_on,
              cryo_blocked_name(&threads->blocked, worst->pid, worst->tid, worst->run_ns));
}

void cryo_threads_refresh(struct cryo_threads *threads, const struct cryo_processes *processes,
                          struct cryo_sample *sample)
{
    struct cryo_threads now = {.blocked = threads->blocked};

    CRYO_EACH_ACTIVE (process, processes)
        add_process(threads, &now, process, sample);
    if (now.count)
        qsort(now.all, now.count, sizeof *now.all, cryo_compare_ids);

    /* A thread that has stopped being busy was not spinning for ever, so that time was work. */
    for (size_t i = 0; i < threads->count; i++) {
        const struct cryo_thread *old = &threads->all[i];
        const struct cryo_thread *same = old->is_busy ? find(&now, old) : old;

        if (!same || !same->is_busy)
            sample->totals.other_cpu_s += old->busy_s;
    }
    if (!sample->progress)
        name_blocked(&now, sample);
    free(threads->all);
    *threads = now;
}
