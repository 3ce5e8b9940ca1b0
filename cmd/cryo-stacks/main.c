/*
 * cryo-stacks look|stacks MILLISECONDS, with a line of "PID TID" for each thread on its input.
 * The watchdog runs it, and kills it at a deadline: ptrace and a job's libraries can both hang.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "inspect.h"
#include "util/units.h"

enum {
    MAX_TARGETS = 4096
};

static struct cryo_unwinder unwinders[MAX_TARGETS];
static struct cryo_target targets[MAX_TARGETS];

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
        targets[count++] = (struct cryo_target){.unwinder = unwinder_for(pid),
                                                .tid = (pid_t)strtol(rest, NULL, 10)};
    }
    return count;
}

/* Each process's libraries stay open from round to round. */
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

    json_t *answer = cryo_equal(argv[1], "look")
                         ? cryo_inspect_state(targets, count, budget_ms / 1e3)
                         : cryo_inspect_stacks(targets, count, budget_ms / 1e3);
    const bool is_printed = json_dumpf(answer, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF;
    json_decref(answer);
    return is_printed ? 0 : 2;
}
