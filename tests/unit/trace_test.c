/* The traces in tests/unit/traces were recorded from real jobs by tests/unit/traces/record.sh. */
#include "judge/trace.h"
#include "protocol/watchdog_args.h"
#include "report/report.h"
#include "unit.h"

static struct cryo_trace_reader reader;

/* The verdicts that are told, with the action of each. */
static const char *replay(const char *name, double window_s)
{
    static char told[256];
    struct cryo_judge judge = {.config = &reader.config};
    struct cryo_episode episode = {0};
    struct cryo_error error;
    enum cryo_trace_item item = CRYO_TRACE_END;

    snprintf(told, sizeof told, "tests/unit/traces/%s.trace", name);
    reader = (struct cryo_trace_reader){.file = fopen(told, "r")};
    assert_non_null(reader.file);
    assert_int_equal(cryo_trace_next(&reader, &error), CRYO_TRACE_HEAD);
    reader.config.window_s = window_s ? window_s : reader.config.window_s;
    reader.config.action.kind = CRYO_ACTION_CANCEL;
    for (*told = '\0'; (item = cryo_trace_next(&reader, &error)) == CRYO_TRACE_SAMPLE;) {
        const struct cryo_judgement *now = cryo_judge_add(&judge, &reader.sample);

        if (cryo_episode_update(&episode, &reader.config, now) == CRYO_NEWS_VERDICT)
            cryo_append(told, sizeof told, "%s:%s ", cryo_verdict_name(now->verdict),
                        cryo_show_action(cryo_respond(&reader.config, now).action).text);
    }
    assert_int_equal(item, CRYO_TRACE_END);
    fclose(reader.file);
    return told;
}

TEST(recorded_jobs_get_their_verdicts)
{
    assert_string_equal(replay("relion-healthy", 0), "");
    assert_string_equal(replay("relion-healthy", 2), "");
    assert_string_equal(replay("relion-rank-stopped", 0), "spin-waiting:cancel ");
    assert_string_equal(replay("relion-rank-stopped", 60), "");
    assert_string_equal(replay("deadlock", 0), "stalled:cancel ");
    assert_string_equal(replay("too-many-threads", 0), "starved:warn ");
}

static const char *error_in(const char *text)
{
    static struct cryo_error error;
    enum cryo_trace_item item = CRYO_TRACE_HEAD;

    reader = (struct cryo_trace_reader){.file = fmemopen((char *)text, strlen(text), "r")};
    while (item > CRYO_TRACE_END)
        item = cryo_trace_next(&reader, &error);
    fclose(reader.file);
    return item == CRYO_TRACE_ERROR ? error.text : "";
}

#define HEAD "{\"trace_format\":1,\"window_s\":2,\"interval_s\":1,\"on_stall\":\"warn\"}\r\n"

TEST(a_damaged_trace_is_named_by_line_and_a_cut_one_is_read)
{
    assert_contains(error_in("heartbeat\n"), "line 1: this is not a trace");
    assert_contains(error_in("{\"trace_format\":2}\n"), "its format is 2");
    assert_contains(error_in(HEAD "{\"span_s\":1,\"cpu_s\":\"a\"}\n"), "line 2: \"cpu_s\"");
    assert_string_equal(error_in("\xef\xbb\xbf" HEAD "\n{\"span_s\":1,\"later\":[]}\n{\"spa"), "");
    assert_true(reader.is_cut_short);
}

static size_t length_of(const json_t *report, const char *key)
{
    return json_array_size(json_object_get(report, key));
}

TEST(thirty_days_of_hanging_and_recovering_leave_a_bounded_report)
{
    const struct cryo_judge_config config = {
        .window_s = 900, .interval_s = 30, .thresholds = {2, 1, 60, 25}};
    struct cryo_judge judge = {.config = &config};
    struct cryo_episode episode = {0};
    json_t *report = cryo_report_create(&config, "");
    size_t with_stacks = 0;

    for (int i = 0; i < 30 * 2880; i++) {
        const struct cryo_sample sample = {
            .totals.span_s = 30, .processes = 1, .progress = i % 32 == 0};
        const struct cryo_judgement *now = cryo_judge_add(&judge, &sample);

        if (cryo_episode_update(&episode, &config, now) == CRYO_NEWS_VERDICT) {
            cryo_report_add_verdict(report, &config, now, json_array());
            cryo_report_add_message(report, now->at_s, "text", 4);
        }
    }
    for (size_t i = 0; i < length_of(report, "verdicts"); i++)
        with_stacks +=
            json_object_get(
                json_object_get(json_array_get(json_object_get(report, "verdicts"), i), "evidence"),
                "stacks") != NULL;
    assert_true(length_of(report, "verdicts") == 1000 && length_of(report, "messages") == 1000 &&
                with_stacks == 4);
    assert_int_equal(json_integer_value(json_object_get(report, "dropped")), 2 * (2700 - 1000));
    json_decref(report);
}

TEST(a_report_is_continued_only_by_its_own_job)
{
    const char *earlier = "{\"format\": 1, \"job_id\": 7, \"messages\": [{\"at_s\": 0, \"text\": "
                          "\"a\"}], \"verdicts\": 3}";

    for (uint32_t id = 7; id <= 8; id++) {
        json_t *report = cryo_report_create(&(struct cryo_judge_config){.job_id = id}, "");

        cryo_report_add_message(report, 0, "b", 1);
        assert_int_equal(cryo_report_continue(report, earlier), id == 7);
        assert_int_equal(length_of(report, "messages"), id == 7 ? 2 : 1);
        assert_true(json_is_array(json_object_get(report, "verdicts")));
        json_decref(report);
    }
}

TEST(a_brief_carries_a_path_that_is_not_utf8)
{
    static const struct cryo_watchdog_args sent = {.config = {.job_id = 4000000000U,
                                                              .target = "9_3",
                                                              .window_s = 2.5,
                                                              .interval_s = 0.2,
                                                              .action = {CRYO_ACTION_SIGNAL, 10}},
                                                   .directory = "/a\xff\"\n"};
    static struct cryo_watchdog_args got;
    char *variable = cryo_watchdog_args_write(&sent);

    assert_true(cryo_watchdog_args_read(strchr(variable, '=') + 1, &got));
    assert_string_equal(got.directory, sent.directory);
    assert_string_equal(got.config.target, "9_3");
    assert_true(got.config.job_id == sent.config.job_id && got.config.window_s == 2.5 &&
                got.config.action.signal == 10);
    free(variable);
}

TEST(every_key_of_format_1_is_read_and_written_under_its_name)
{
    FILE *stored = fopen("tests/released/every-key.trace", "r");
    struct cryo_error error;

    reader = (struct cryo_trace_reader){.file = fopen("tests/released/every-key.trace", "r")};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(cryo_trace_next(&reader, &error), i ? CRYO_TRACE_SAMPLE : CRYO_TRACE_HEAD);

        char *line = i ? cryo_trace_line(&reader.sample) : cryo_trace_head(&reader.config);
        json_t *expected = json_loadf(stored, JSON_DISABLE_EOF_CHECK, NULL);
        json_t *written = json_loads(line, 0, NULL);
        if (!json_equal(written, expected))
            fail_msg("written as %s", line);
        json_decref(expected);
        json_decref(written);
        free(line);
    }
    fclose(reader.file);
    fclose(stored);
}

RUN(T(every_key_of_format_1_is_read_and_written_under_its_name),
    T(recorded_jobs_get_their_verdicts), T(a_damaged_trace_is_named_by_line_and_a_cut_one_is_read),
    T(thirty_days_of_hanging_and_recovering_leave_a_bounded_report),
    T(a_report_is_continued_only_by_its_own_job), T(a_brief_carries_a_path_that_is_not_utf8))
