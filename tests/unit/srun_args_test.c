/* Telling srun's own options from its program's. tests/cluster/raised.bats does so with real srun.
 */
#include <argz.h>

#include "../../spank/srun_args.h"
#include "unit.h"

/* The -c that is found in a command line, or 0. */
static uint32_t cpus_in(const char *command)
{
    struct cryo_command_line line = {0};

    assert_int_equal(argz_create_sep(command, ' ', &line.words, &line.length), 0);

    const uint32_t cpus = cryo_srun_args_read(line).cpus_per_task;
    free(line.words);
    return cpus;
}

TEST(an_unknown_option_takes_the_next_word_unless_that_is_a_program)
{
    assert_int_equal(cpus_in("srun --site-tmp 10G -c2 sh -c3"), 2);
    assert_int_equal(cpus_in("srun --site-tmp=10G -c2 sh -c3"), 2);
    assert_int_equal(cpus_in("srun --site-directory /tmp -c2 sh -c3"), 2);
    assert_int_equal(cpus_in("srun --site-flag -c2 sh -c3"), 2);
    assert_int_equal(cpus_in("srun --site-flag sh -c3"), 0);
    assert_int_equal(cpus_in("srun --site-flag /bin/sh -c3"), 0);
}

TEST(a_known_option_is_read_the_same_whatever_follows_it)
{
    assert_int_equal(cpus_in("srun --comment sh -c2 sh -c3"), 2);
    assert_int_equal(cpus_in("srun --cryo-app sh -c2 sh -c3"), 2);
    assert_int_equal(cpus_in("srun --container sh -c2 sh -c3"), 2);
    assert_int_equal(cpus_in("srun --container-writable only-in-the-image -c3"), 0);
    assert_int_equal(cpus_in("srun --lab only-on-the-node -c3"), 0);
    assert_int_equal(cpus_in("srun --cryo-trace only-on-the-node -c3"), 0);
    assert_int_equal(cpus_in("srun -K only-on-the-node -c3"), 0);
    assert_int_equal(cpus_in("srun -- -c3"), 0);
}

TEST(cpus_per_task_may_be_given_as_a_tres)
{
    assert_int_equal(cpus_in("srun --tres-per-task=gres/gpu=1,cpu=2 sh"), 2);
    assert_int_equal(cpus_in("srun --tres-per-task cpu:2 sh"), 2);
    assert_int_equal(cpus_in("srun -c2 --tres-per-task=gres/vcpu=3 sh"), 2);
}

TEST(a_command_line_may_end_anywhere)
{
    const char *const lines[] = {"",           "srun", "srun -", "srun -c", "srun --cpus-per-task",
                                 "srun --site"};

    for (size_t i = 0; i < CRYO_COUNT(lines); i++)
        assert_int_equal(cpus_in(lines[i]), 0);
}

RUN(T(an_unknown_option_takes_the_next_word_unless_that_is_a_program),
    T(a_known_option_is_read_the_same_whatever_follows_it), T(cpus_per_task_may_be_given_as_a_tres),
    T(a_command_line_may_end_anywhere))
