/* Replays each fuzz target's seeds, and every input that has ever failed it. */
#include <glob.h>

#include "../fuzz/targets.h"
#include "io/file.h"
#include "unit.h"

TEST(every_kept_input_passes_its_target)
{
    for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
        char pattern[64];
        glob_t inputs;

        snprintf(pattern, sizeof pattern, "tests/fuzz/corpus/%s/*", target->name);
        assert_int_equal(glob(pattern, 0, NULL, &inputs), 0);
        for (size_t i = 0; i < inputs.gl_pathc; i++) {
            size_t length = 0;
            char *bytes = cryo_file_read(inputs.gl_pathv[i], 0, 1 << 20, &length);

            assert_non_null(bytes);
            fuzz_run(target, bytes, length);
            free(bytes);
        }
        globfree(&inputs);
    }
}

RUN(T(every_kept_input_passes_its_target))
