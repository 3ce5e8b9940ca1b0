/* The scanner's budget and limits. tests/bench/slow.c measures the time that they allow. */
#include "scanning.h"

/* Appends unit to text, which may be NULL, so many times. */
static char *with(char *text, const char *unit, size_t times)
{
    const size_t length = text ? strlen(text) : 0;
    const size_t unit_length = strlen(unit);
    char *longer = realloc(text, length + unit_length * times + 1);

    assert_non_null(longer);
    for (size_t i = 0; i < times; i++)
        memcpy(longer + length + i * unit_length, unit, unit_length);
    longer[length + unit_length * times] = '\0';
    return longer;
}

static char *repeated(const char *start, const char *unit, size_t times)
{
    return with(with(NULL, start, 1), unit, times);
}

static void assert_given_up(char *script)
{
    const struct cryo_scan_result found = scan(script);

    if (!found.incomplete || !found.mixed_why)
        fail_msg("read whole: %.60s", script);
    free(script);
}

TEST(scripts_built_to_exhaust_the_scanner_are_given_up_on)
{
    static const char *const nestings[] = {
        "$(", "\"$(", "${a:-", "$((", "(",     "{ ",     "if ",         "f() ",
        "<(", "${a[", "a=($(", "$[",  "eval ", "while ", "function f ", "case a in a) "};

    for (size_t i = 0; i < CRYO_COUNT(nestings); i++)
        assert_given_up(
            repeated("echo; ", nestings[i], strlen(nestings[i]) == 1 ? 4000000 : 100000));
    assert_given_up(repeated("a='eval \"$a; $a\"'; ", "eval \"$a\"", 1));
    assert_given_up(repeated("a=xxxxxxxx;", "a=$a$a;", 200000));
    assert_given_up(repeated(
        "a() { :;:;:;:; }; b() { a;a;a;a;a;a;a;a; }; c() { b;b;b;b;b;b;b;b; }; ", "c;", 10000));
}

TEST(a_long_value_that_is_used_often_is_charged_each_time)
{
    char *script = with(repeated("Y=", "y", 31000), "\nnice ", 1);

    script = with(with(script, "x", 32750), " $(", 1);
    assert_given_up(with(with(script, "$Y;", 400000), ")", 1));
}

TEST(the_environment_and_the_arguments_are_charged_for_too)
{
    enum {
        ENTRIES = 200000
    };
    char **env = calloc(ENTRIES, sizeof *env);
    char *argv[] = {"job.sh", repeated("", "x", 4 << 20)};
    char script[4096] = "echo";
    struct cryo_scan_result found;

    assert_non_null(env);
    for (size_t i = 0; i < ENTRIES; i++)
        env[i] = "OTHER=1";
    for (int i = 0; i < 100; i++)
        cryo_append(script, sizeof script, " $v%d", i);
    cryo_scan(usual_catalog(), &(struct cryo_scan_input){script, NULL, 0, env, 500}, &found);
    assert_false(found.incomplete);
    cryo_scan(usual_catalog(), &(struct cryo_scan_input){script, NULL, 0, env, ENTRIES}, &found);
    assert_true(found.incomplete);
    cryo_scan(usual_catalog(), &(struct cryo_scan_input){"\"$@\"", argv, 2, NULL, 0}, &found);
    assert_true(found.incomplete);
    free(argv[1]);
    free(env);
}

TEST(an_ordinary_script_of_a_megabyte_is_read_to_its_end)
{
    static const char *const kinds[][3] = {
        {"", "# Movie 1234 was collected on the second day\n", ""},
        {"cat >list <<EOF\n", "Movies/FoilHole_1234_Data_fractions.tiff $PIXEL 300\n", "EOF\n"},
        {"", "cp -p \"$DATA/Movies/FoilHole_1234_fractions.tiff\" /scratch/job/ || exit 1\n", ""},
        {"", "MotionCor2 -InTiff Movies/1234.tiff -OutMrc $OUT/1234.mrc -Patch 5 5 -Gpu 0 >log\n",
         ""},
        {"", "srun -n1 relion_image_handler --i Extract/job007/1234.mrcs --o small.mrcs --j 2\n",
         ""},
        {"", "echo \"Movie 1234 is done\" >>progress.log\n", ""},
        {"", "if [ -e Movies/1234.tiff ]; then\n    n=$((n + 1))\n    ctffind <in/1234.txt\nfi\n",
         ""},
        {"", "rm Movies/1234.tiff\n", ""},
        {"for f in ", "Movies/FoilHole_1234_fractions.tiff ", "; do ls $f; done\n"},
    };

    for (size_t i = 0; i < CRYO_COUNT(kinds); i++) {
        char *script = repeated(kinds[i][0], kinds[i][1], (1 << 20) / strlen(kinds[i][1]));

        script = with(with(script, kinds[i][2], 1), "cryosparcw run", 1);
        const struct cryo_scan_result found = scan(script);
        if (found.mixed_why || !found.runs_lane_program)
            fail_msg("not read whole: %s", kinds[i][1]);
        free(script);
    }
}

TEST(random_shell_text_is_scanned_safely_and_names_no_program)
{
    for (uint64_t round = 0; round < 30000; round++) {
        uint64_t seed = round;
        char text[512] = "";

        for (uint32_t n = below(&seed, 24); n > 0; n--)
            cryo_append(text, sizeof text, "%s",
                        PICK(&seed, const char *, " ", " ", "\n", "'", "\"", "`", "\\", "$", "$(",
                             "${", "$((", "(", ")", "}", "<<", "<", ">", "&", ";", ";;", "|", "#",
                             "a", "a=", "a+=", "$a", "$@", ":-", "[@]", "srun ", "-n", "-", "bash ",
                             "-c ", "eval ", "case ", "esac", "[[ ", "for ", "set ", "export ",
                             "which ", "\x01", "2", "function ", "f()", "f ", "SLURM_NTASKS", "sg ",
                             "mpirun ", "--mca ", "python ", "if ", "then ", "fi", "while ", "do ",
                             "done", "{ ", "in ", "&&", "a[", "]", "$[", "$'", "shift", "local ",
                             "read ", "trap ", "echo ", "sed ", "awk ", "<<<", "<(", "=", "!",
                             "return", ". "));
        char *exact = strdup(text); /* so that ASan sees a read past the end */
        const struct cryo_scan_result found = scan(exact);
        assert_true(!found.profile || strchr(text, '$'));
        free(exact);
    }
}

RUN(T(scripts_built_to_exhaust_the_scanner_are_given_up_on),
    T(a_long_value_that_is_used_often_is_charged_each_time),
    T(the_environment_and_the_arguments_are_charged_for_too),
    T(an_ordinary_script_of_a_megabyte_is_read_to_its_end),
    T(random_shell_text_is_scanned_safely_and_names_no_program))
