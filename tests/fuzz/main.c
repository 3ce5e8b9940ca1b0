/* libFuzzer's entry. FUZZ_TARGET names the target. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const struct fuzz_target *target = fuzz_targets;
    const char *name = getenv("FUZZ_TARGET");

    while (name && target->name && strcmp(target->name, name) != 0)
        target++;
    if (!name || !target->name)
        abort();
    fuzz_run(target, bytes, length);
    return 0;
}
