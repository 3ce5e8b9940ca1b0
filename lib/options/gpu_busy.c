#include "options/gpu_busy.h"

#include <strings.h>

#include "util/text.h"

static const char *const NAMES[] = {"warn", "warn", "wait", "fail"};

bool cryo_parse_guard(const char *text, struct cryo_guard *guard)
{
    double wait_s = 0;

    if (strncasecmp(text, "wait:", strlen("wait:")) == 0 &&
        cryo_parse_duration(text + strlen("wait:"), &wait_s) && wait_s > 0) {
        *guard = (struct cryo_guard){CRYO_GUARD_WAIT, wait_s};
        return true;
    }
    for (enum cryo_guard_kind kind = CRYO_GUARD_WARN; kind <= CRYO_GUARD_FAIL; kind++)
        if (strcasecmp(text, NAMES[kind]) == 0) {
            *guard = (struct cryo_guard){kind, 0};
            return true;
        }
    return false;
}

struct cryo_shown cryo_show_guard(struct cryo_guard guard)
{
    struct cryo_shown shown = {""};

    cryo_append(shown.text, sizeof shown.text, "%s", NAMES[guard.kind]);
    if (guard.wait_s > 0)
        cryo_append(shown.text, sizeof shown.text, ":%.10gs", guard.wait_s);
    return shown;
}
