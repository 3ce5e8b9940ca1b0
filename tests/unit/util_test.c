/* Durations, sizes, text, files and starting programs. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/child.h"
#include "io/file.h"
#include "io/spawn.h"
#include "options/options.h"
#include "unit.h"

TEST(durations_are_read_in_every_form)
{
    static const struct {
        const char *text;
        double seconds;
    } forms[] = {{"90s", 90},       {"15m", 900},     {"1.5h", 5400},    {"2d", 172800},
                 {"15", 900},       {"1:30", 90},     {"1:00:05", 3605}, {"1-2", 93600},
                 {"1-0:30", 88200}, {"0-0:0:9", 9},   {" 15 Min ", 900}, {"1h30m", 5400},
                 {".5h", 1800},     {"2 hours", 7200}};

    for (size_t i = 0; i < CRYO_COUNT(forms); i++) {
        double seconds = 0;

        assert_true(cryo_parse_duration(forms[i].text, &seconds));
        assert_int_equal(seconds, forms[i].seconds);
    }
}

TEST(a_bad_duration_is_rejected_whole)
{
    static const char *const bad[] = {"",     "banana", "-5m", "5x",  "1:2:3:4", "1:",
                                      "1h30", "1,5h",   "nan", "1e9", "m",       "99999999999d"};

    for (size_t i = 0; i < CRYO_COUNT(bad); i++) {
        double seconds = 7;

        if (cryo_parse_duration(bad[i], &seconds) || seconds != 7)
            fail_msg("accepted \"%s\"", bad[i]);
    }
}

TEST(sizes_are_read_in_every_form)
{
    static const char *const forty[] = {"40G", "40GB", "40GiB", "40g", "40960", " 40 gb", "40960M"};
    uint64_t mb = 0;

    for (size_t i = 0; i < CRYO_COUNT(forty); i++) {
        assert_true(cryo_parse_size(forty[i], &mb));
        assert_int_equal(mb, 40960);
    }
    assert_true(cryo_parse_size("1.5T", &mb));
    assert_int_equal(mb, 1572864);
    assert_true(cryo_parse_size("1k", &mb));
    assert_int_equal(mb, 1);
    assert_false(cryo_parse_size("40X", &mb) || cryo_parse_size("G", &mb) ||
                 cryo_parse_size("-1G", &mb) || cryo_parse_size("99999999999999999999G", &mb));
}

TEST(figures_are_shown_as_people_write_them)
{
    assert_string_equal(cryo_show_duration(0.4).text, "0s");
    assert_string_equal(cryo_show_duration(5405).text, "1h30m5s");
    assert_string_equal(cryo_show_size(24000).text, "24000M");
    assert_string_equal(cryo_show_size(49152).text, "48G");
    assert_string_equal(cryo_show_count(UINT64_MAX).text, "18446744073709551615");
}

TEST(only_valid_printable_utf8_survives)
{
    char text[] = "\xc3\x85 \xf0\x9f\x94\xac|\x1b\n\x7f|\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xe2\x82";

    cryo_make_printable(text);
    assert_string_equal(text, "\xc3\x85 \xf0\x9f\x94\xac|???|??|??|???|??");
}

TEST(appending_never_passes_the_end_of_the_buffer)
{
    char text[6] = "ab";

    cryo_append(text, sizeof text, "cdefgh");
    cryo_append(text, sizeof text, "%d", 123);
    assert_string_equal(text, "abcde");
}

TEST(a_file_is_replaced_whole_and_only_a_regular_one_is_read)
{
    char directory[] = "/tmp/cryo-unit.XXXXXX";
    char path[64];

    assert_non_null(mkdtemp(directory));
    snprintf(path, sizeof path, "%s/file", directory);
    assert_int_equal(cryo_file_replace(path, "old text", 8, 0600), 0);
    assert_int_equal(cryo_file_replace(path, "new", 3, 0600), 0);
    char *text = cryo_file_read(path, 0, 3, NULL);
    assert_string_equal(text, "new");
    free(text);
    assert_null(cryo_file_read(path, 0, 2, NULL));
    assert_int_equal(errno, EFBIG);
    assert_int_equal(unlink(path) || mkfifo(path, 0600), 0);
    assert_null(cryo_file_read(path, 0, 9, NULL));
    assert_int_equal(unlink(path) || rmdir(directory), 0); /* no draft is left behind */
}

TEST(options_are_read_from_slurms_variables)
{
    char *env[] = {CRYO_OPTION_PREFIX "cryo_app=RELION",
                   CRYO_OPTION_PREFIX "cryo_type=",
                   CRYO_OPTION_PREFIX "cryo_explain=(null)",
                   CRYO_OPTION_PREFIX "cryo_stall=Off",
                   CRYO_OPTION_PREFIX "cryo_bind=off,verbose",
                   CRYO_OPTION_PREFIX "cryo_min_vram=24GB",
                   "OTHER=1"};
    struct cryo_options options = {0};
    struct cryo_error error;

    assert_int_equal(cryo_options_from_env(env, CRYO_COUNT(env), &options, &error), 0);
    assert_string_equal(options.app, "relion");
    assert_true(options.explain && options.bind_off && options.bind_verbose && options.stall_s < 0);
    assert_int_equal(options.min_vram_mb, 24576);
}

TEST(a_bad_option_names_itself_and_changes_nothing)
{
    char *env[] = {CRYO_OPTION_PREFIX "cryo_stall=1s", CRYO_OPTION_PREFIX "cryo_app=a\033b",
                   CRYO_OPTION_PREFIX "cryo_cpus_per_gpu=0"};
    const char *const messages[] = {"--cryo-stall=1s is not valid; use off, or a duration of 2s",
                                    "--cryo-app=a?b is not", "a whole number from 1"};

    for (size_t i = 0; i < CRYO_COUNT(env); i++) {
        struct cryo_options options = {.cpus_per_gpu = 3, .stall_s = 9};
        struct cryo_error error;

        assert_int_equal(cryo_options_from_env(&env[i], 1, &options, &error), -1);
        assert_contains(error.text, messages[i]);
        assert_true(options.cpus_per_gpu == 3 && options.stall_s == 9 && !options.app[0]);
    }
}

TEST(a_small_size_with_no_unit_is_refused_with_its_likely_spelling)
{
    char *refused[] = {CRYO_OPTION_PREFIX "cryo_min_vram=40",
                       CRYO_OPTION_PREFIX "cryo_min_vram= 10.5 ",
                       CRYO_OPTION_PREFIX "cryo_cache=ram:999"};
    const char *const advice[] = {"would be 40 MB; write --cryo-min-vram=40G",
                                  "write --cryo-min-vram=10.5G", "write --cryo-cache=ram:999G"};
    char *accepted[] = {
        CRYO_OPTION_PREFIX "cryo_min_vram=1000", CRYO_OPTION_PREFIX "cryo_min_vram=0",
        CRYO_OPTION_PREFIX "cryo_cache=ram:40M", CRYO_OPTION_PREFIX "cryo_stall=40"};
    struct cryo_options options = {0};
    struct cryo_error error;

    for (size_t i = 0; i < CRYO_COUNT(refused); i++) {
        assert_int_equal(cryo_options_from_env(&refused[i], 1, &options, &error), -1);
        assert_contains(error.text, advice[i]);
        assert_true(!options.min_vram_mb && !options.cache_mb);
    }
    assert_int_equal(cryo_options_from_env(accepted, CRYO_COUNT(accepted), &options, &error), 0);
    assert_true(options.min_vram_mb == 0 && options.cache_mb == 40);
}

/* What a child printed, and its exit code. */
static const char *output_of(const char *const *argv, const char *input)
{
    static char text[256];
    struct cryo_child child = {0};
    struct cryo_error last_line = {""};
    int status = 0;

    assert_int_equal(cryo_child_start(&child, argv, input, false, &last_line), 0);
    assert_true(cryo_child_ends(&child, 60, &status, &last_line));
    snprintf(text, sizeof text, "%.200s, %d", last_line.text, WEXITSTATUS(status));
    return text;
}

TEST(a_child_gets_its_input_and_one_that_cannot_run_says_why)
{
    assert_string_equal(output_of((const char *[]){"cat", NULL}, "a b\n"), "a b, 0");
    assert_string_equal(output_of((const char *[]){"/absent", NULL}, ""),
                        "/absent cannot be run: No such file or directory, 127");
    assert_string_equal(output_of((const char *[]){"/dev/null", NULL}, ""),
                        "/dev/null cannot be run: Permission denied, 126");
}

TEST(a_helper_that_runs_as_a_user_inherits_only_the_descriptors_that_it_is_given)
{
    const int secret = fcntl(STDERR_FILENO, F_DUPFD, 20);
    const char *script = "echo $PWD $X; test -e /proc/$$/fd/20 -o -e /proc/$$/fd/3 || echo closed";
    char text[64] = "";
    int ends[2] = {-1, -1};

    assert_true(secret == 20 && pipe2(ends, O_CLOEXEC) == 0);
    const pid_t pid = cryo_spawn(
        &(struct cryo_spawn){.program = "/bin/sh",
                             .argv = (const char *[]){"sh", "-c", script, NULL},
                             .env = (const char *[]){"X=1", NULL},
                             .fds = {CRYO_FD_DEV_NULL, ends[1], ends[1], CRYO_FD_CLOSED},
                             .fd_count = 4,
                             .user = &(struct cryo_credentials){.uid = getuid(), .gid = getgid()}});
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_true(read(ends[0], text, sizeof text - 1) > 0);
    assert_string_equal(text, "/ 1\nclosed\n");
    close(ends[0]);
    close(ends[1]);
    close(secret);
}

RUN(T(a_child_gets_its_input_and_one_that_cannot_run_says_why),
    T(a_helper_that_runs_as_a_user_inherits_only_the_descriptors_that_it_is_given),
    T(a_small_size_with_no_unit_is_refused_with_its_likely_spelling),
    T(durations_are_read_in_every_form), T(a_bad_duration_is_rejected_whole),
    T(sizes_are_read_in_every_form), T(figures_are_shown_as_people_write_them),
    T(only_valid_printable_utf8_survives), T(appending_never_passes_the_end_of_the_buffer),
    T(a_file_is_replaced_whole_and_only_a_regular_one_is_read),
    T(options_are_read_from_slurms_variables), T(a_bad_option_names_itself_and_changes_nothing))
