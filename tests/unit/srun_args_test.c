/* Telling srun's own options from its program's. tests/cluster/mixed.bats does so with real srun.
 */
#include <argz.h>

#include "../../spank/srun_args.h"
#include "unit.h"
#include "util/text.h"

/* The -c that is found in a command line, or "". */
static const char *cpus_in(const char *command)
{
    static char cpus[32];
    struct cryo_command_line line = {0};

    assert_int_equal(argz_create_sep(command, ' ', &line.words, &line.length), 0);

    const struct cryo_srun_args args = cryo_srun_args_read(line);
    cryo_copy(cpus, sizeof cpus, args.cpus_per_task ? args.cpus_per_task : "");
    free(line.words);
    return cpus;
}

TEST(an_unknown_option_takes_the_next_word_unless_that_is_a_program)
{
    assert_string_equal(cpus_in("srun --site-tmp 10G -c2 sh -c3"), "2");
    assert_string_equal(cpus_in("srun --site-tmp=10G -c2 sh -c3"), "2");
    assert_string_equal(cpus_in("srun --site-directory /tmp -c2 sh -c3"), "2");
    assert_string_equal(cpus_in("srun --site-flag -c2 sh -c3"), "2");
    assert_string_equal(cpus_in("srun --site-flag sh -c3"), "");
    assert_string_equal(cpus_in("srun --site-flag /bin/sh -c3"), "");
}

TEST(a_known_option_is_read_the_same_whatever_follows_it)
{
    assert_string_equal(cpus_in("srun --comment sh -c2 sh -c3"), "2");
    assert_string_equal(cpus_in("srun --cryo-app sh -c2 sh -c3"), "2");
    assert_string_equal(cpus_in("srun --container sh -c2 sh -c3"), "2");
    assert_string_equal(cpus_in("srun --container-writable only-in-the-image -c3"), "");
    assert_string_equal(cpus_in("srun --lab only-on-the-node -c3"), "");
    assert_string_equal(cpus_in("srun --cryo-trace only-on-the-node -c3"), "");
    assert_string_equal(cpus_in("srun -K only-on-the-node -c3"), "");
    assert_string_equal(cpus_in("srun -- -c3"), "");
}

TEST(a_command_line_may_end_anywhere)
{
    const char *const lines[] = {"",           "srun", "srun -", "srun -c", "srun --cpus-per-task",
                                 "srun --site"};

    for (size_t i = 0; i < CRYO_COUNT(lines); i++)
        assert_string_equal(cpus_in(lines[i]), "");
}

RUN(T(an_unknown_option_takes_the_next_word_unless_that_is_a_program),
    T(a_known_option_is_read_the_same_whatever_follows_it), T(a_command_line_may_end_anywhere))
