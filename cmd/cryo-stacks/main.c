/*
 * cryo-stacks look|stacks MILLISECONDS, with a line of "PID TID" for each thread on its input.
 * `look` says whether all the threads stay in MPI or CUDA waits, and `stacks` lists their stacks.
 * Either prints one JSON object. The watchdog runs it and kills it at a deadline, because ptrace
 * and reading a job's libraries can both hang.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/await.h"
#include "io/proc.h"
#include "judge/sample.h"
#include "unwind.h"
#include "util/units.h"

enum {
    MAX_TARGETS = 4096,
    ROUNDS = 8,
    MIN_ROUNDS = 2,
    PAUSE_US = 15000,
    MAX_STACKS = 16,
    SHOWN_FRAMES = 24,
};

struct target {
    struct cryo_unwinder *unwinder;
    pid_t tid;
    uint64_t call_site; /* of the wait that it was last seen in */
};

static struct cryo_unwinder unwinders[MAX_TARGETS];
static struct target targets[MAX_TARGETS];

static void add_wait_name(char names[CRYO_PHRASE_SIZE], const struct cryo_frame *frame)
{
    const char *function = frame->function + (cryo_after(frame->function, "PMPI_") != NULL);
    char name[CRYO_NAME_SIZE];

    cryo_copy(name, sizeof name, *function ? function : frame->module);
    cryo_make_printable(name);
    if (!strstr(names, name) && strlen(names) < CRYO_PHRASE_SIZE / 2)
        cryo_append(names, CRYO_PHRASE_SIZE, "%s%s", *names ? " or " : "", name);
}

/* A thread that goes from one wait to another is talking to its peers, and not stuck. */
static enum cryo_stack_state state_of(struct target *target, char names[CRYO_PHRASE_SIZE],
                                      bool *is_forbidden)
{
    struct cryo_stack stack;
    const enum cryo_thread_copy_result result = cryo_unwind(target->unwinder, target->tid, &stack);

    *is_forbidden = result == CRYO_COPY_FORBIDDEN;
    if (result != CRYO_COPY_TAKEN)
        return result == CRYO_COPY_GONE || result == CRYO_COPY_SKIPPED ? CRYO_STACKS_COMPUTING
                                                                       : CRYO_STACKS_FAILED;

    const int wait = cryo_wait_frame(stack.frames, stack.count);
    if (wait < 0)
        return CRYO_STACKS_COMPUTING;

    const uint64_t site = (size_t)wait + 1 < stack.count ? stack.addresses[wait + 1] : 0;
    if (site && target->call_site && site != target->call_site)
        return CRYO_STACKS_COMPUTING;
    target->call_site = site ? site : target->call_site;
    add_wait_name(names, &stack.frames[wait]);
    return CRYO_STACKS_WAITING;
}

/* In the answer, "look" is an enum cryo_stack_state. */
static json_t *read_state(size_t count, double budget_s)
{
    const double until_s = cryo_now_s() + budget_s;
    enum cryo_stack_state state = CRYO_STACKS_WAITING;
    char names[CRYO_PHRASE_SIZE] = "";
    bool is_forbidden = false;

    for (int round = 0; round < ROUNDS && state == CRYO_STACKS_WAITING &&
                        (round < MIN_ROUNDS || cryo_now_s() < until_s);
         round++) {
        if (round > 0)
            usleep(PAUSE_US);
        for (size_t i = 0; i < count && state == CRYO_STACKS_WAITING; i++)
            state = state_of(&targets[i], names, &is_forbidden);
    }
    return json_pack("{s:i, s:s, s:b}", "look", (int)state, "waiting_in",
                     state == CRYO_STACKS_WAITING ? names : "", "forbidden", is_forbidden);
}

/* Readable C++ names, where the node has a C++ library. The caller frees the result. */
static char *demangle(const char *name)
{
    void *library = cryo_after(name, "_Z") ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    const void *symbol = library ? dlsym(library, "__cxa_demangle") : NULL;
    char *(*call)(const char *, char *, size_t *, int *) = NULL;
    int status = 0;

    memcpy((void *)&call, (const void *)&symbol, sizeof call);
    return call ? call(name, NULL, NULL, &status) : NULL;
}

static json_t *frames_of(const struct cryo_stack *stack)
{
    json_t *frames = json_array();

    for (size_t i = 0; i < CRYO_MIN(stack->count, SHOWN_FRAMES); i++) {
        const struct cryo_frame *frame = &stack->frames[i];
        char *plain = demangle(frame->function);
        char text[160] = "";

        cryo_append(text, sizeof text, "%.100s (%.48s)",
                    plain              ? plain
                    : *frame->function ? frame->function
                                       : "?",
                    frame->module);
        cryo_make_printable(text);
        json_array_append_new(frames, json_string(text));
        free(plain);
    }
    return frames;
}

static void add_stack(json_t *stacks, const struct target *target, const struct cryo_stack *stack)
{
    json_t *frames = frames_of(stack);
    struct cryo_stat stat = {0};

    for (size_t i = 0; i < json_array_size(stacks); i++) {
        json_t *threads = json_object_get(json_array_get(stacks, i), "threads");

        if (json_equal(json_object_get(json_array_get(stacks, i), "frames"), frames)) {
            json_integer_set(threads, json_integer_value(threads) + 1);
            json_decref(frames);
            return;
        }
    }
    (void)cryo_proc_stat(target->unwinder->pid, 0, &stat);
    cryo_make_printable(stat.name);
    json_array_append_new(stacks,
                          json_pack("{s:i, s:i, s:s, s:s#, s:i, s:o}", "pid", target->unwinder->pid,
                                    "tid", target->tid, "name", stat.name, "state", &stack->state,
                                    1, "threads", 1, "frames", frames));
}

static json_t *read_stacks(size_t count, double budget_s)
{
    const double until_s = cryo_now_s() + budget_s;
    enum cryo_thread_copy_result result = CRYO_COPY_TAKEN;
    json_t *stacks = json_array();
    bool is_forbidden = false;

    for (size_t i = 0; i < count && json_array_size(stacks) < MAX_STACKS &&
                       result != CRYO_COPY_TIMED_OUT && cryo_now_s() < until_s;
         i++) {
        struct cryo_stack stack;

        result = cryo_unwind(targets[i].unwinder, targets[i].tid, &stack);
        is_forbidden |= result == CRYO_COPY_FORBIDDEN;
        if (result == CRYO_COPY_TAKEN)
            add_stack(stacks, &targets[i], &stack);
        if (i + 1 == count || targets[i + 1].unwinder != targets[i].unwinder)
            cryo_unwinder_close(targets[i].unwinder);
    }
    return json_pack("{s:o, s:b}", "stacks", stacks, "forbidden", is_forbidden);
}

static struct cryo_unwinder *unwinder_for(pid_t pid)
{
    struct cryo_unwinder *unwinder = unwinders;

    while (unwinder->pid && unwinder->pid != pid)
        unwinder++;
    unwinder->pid = pid;
    return unwinder;
}

/* Returns how many, or 0 if there are too many. */
static size_t read_targets(void)
{
    char line[64];
    size_t count = 0;

    while (fgets(line, sizeof line, stdin)) {
        char *rest = NULL;
        const pid_t pid = (pid_t)strtol(line, &rest, 10);

        if (count == MAX_TARGETS)
            return 0;
        targets[count++] =
            (struct target){.unwinder = unwinder_for(pid), .tid = (pid_t)strtol(rest, NULL, 10)};
    }
    return count;
}

/* Each process's libraries stay open between rounds, which takes many descriptors. */
static void allow_many_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv)
{
    uint32_t budget_ms = 0;
    const bool is_valid = argc == 3 &&
                          (cryo_equal(argv[1], "look") || cryo_equal(argv[1], "stacks")) &&
                          cryo_parse_count(argv[2], &budget_ms);
    const size_t count = is_valid ? read_targets() : 0;

    if (count == 0) {
        fputs("cryo: cryo-stacks " CRYO_VERSION " is started by cryo-watchdog, not by hand\n",
              stderr);
        return 2;
    }
    allow_many_files();

    json_t *answer = cryo_equal(argv[1], "look") ? read_state(count, budget_ms / 1e3)
                                                 : read_stacks(count, budget_ms / 1e3);
    const bool is_printed = json_dumpf(answer, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF;
    json_decref(answer);
    return is_printed ? 0 : 2;
}
