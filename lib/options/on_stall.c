#include "options/on_stall.h"

#include <signal.h>
#include <strings.h>

#include "util/text.h"

static const char *const KINDS[] = {[CRYO_ACTION_UNSET] = "warn",
                                    [CRYO_ACTION_WARN] = "warn",
                                    [CRYO_ACTION_CANCEL] = "cancel",
                                    [CRYO_ACTION_REQUEUE] = "requeue",
                                    [CRYO_ACTION_SIGNAL] = "signal:"};

/* Signals that stop a process are left out: a stopped job would hold its node for ever. */
static const struct {
    const char *name;
    int number;
} SIGNALS[] = {
    {"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ILL", SIGILL},   {"TRAP", SIGTRAP},
    {"ABRT", SIGABRT}, {"BUS", SIGBUS},   {"FPE", SIGFPE},   {"KILL", SIGKILL}, {"USR1", SIGUSR1},
    {"SEGV", SIGSEGV}, {"USR2", SIGUSR2}, {"PIPE", SIGPIPE}, {"ALRM", SIGALRM}, {"TERM", SIGTERM},
    {"CONT", SIGCONT}, {"URG", SIGURG},   {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ}, {"WINCH", SIGWINCH},
};

static int parse_signal(const char *text)
{
    uint32_t number = 0;

    (void)cryo_parse_count(text, &number);
    if (strncasecmp(text, "SIG", 3) == 0)
        text += 3;
    for (size_t i = 0; i < CRYO_COUNT(SIGNALS); i++)
        if (strcasecmp(text, SIGNALS[i].name) == 0 || number == (uint32_t)SIGNALS[i].number)
            return SIGNALS[i].number;
    return 0;
}

bool cryo_parse_action(const char *text, struct cryo_action *action)
{
    const size_t prefix = strlen(KINDS[CRYO_ACTION_SIGNAL]);
    const int signal =
        strncasecmp(text, KINDS[CRYO_ACTION_SIGNAL], prefix) == 0 ? parse_signal(text + prefix) : 0;

    if (signal) {
        *action = (struct cryo_action){CRYO_ACTION_SIGNAL, signal};
        return true;
    }
    for (enum cryo_action_kind kind = CRYO_ACTION_WARN; kind < CRYO_ACTION_SIGNAL; kind++)
        if (strcasecmp(text, KINDS[kind]) == 0) {
            *action = (struct cryo_action){kind, 0};
            return true;
        }
    return false;
}

struct cryo_shown cryo_show_signal(int signal)
{
    struct cryo_shown shown = cryo_show_count((uint64_t)signal);

    for (size_t i = 0; i < CRYO_COUNT(SIGNALS); i++)
        if (SIGNALS[i].number == signal)
            cryo_copy(shown.text, sizeof shown.text, SIGNALS[i].name);
    return shown;
}

struct cryo_shown cryo_show_action(struct cryo_action action)
{
    struct cryo_shown shown = {""};

    cryo_append(shown.text, sizeof shown.text, "%s%s", KINDS[action.kind],
                action.kind == CRYO_ACTION_SIGNAL ? cryo_show_signal(action.signal).text : "");
    return shown;
}
