#include "report/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "judge/wording.h"
#include "util/fields.h"

enum {
    MAX_ENTRIES = 1000,
    LATEST_WITH_STACKS = 3,
};

json_t *cryo_report_create(const struct cryo_judge_config *config, const char *type)
{
    const time_t now = time(NULL);
    char started[32] = "";
    char host[256] = "";
    struct tm utc;

    if (gmtime_r(&now, &utc))
        strftime(started, sizeof started, "%FT%TZ", &utc);
    gethostname(host, sizeof host - 1);
    cryo_make_printable(host);
    return json_pack("{s:i, s:I, s:s, s:o, s:s, s:s, s:s, s:o, s:s, s:f, s:b, s:[], s:[], s:i}",
                     "format", CRYO_REPORT_FORMAT, "job_id", (json_int_t)config->job_id, "app",
                     config->app, "type", cryo_json_text_or_null(type), "host", host, "started",
                     started, "mode", config->audit ? "audit" : "enforce", "window_s",
                     config->window_s > 0 ? cryo_json_rounded(config->window_s) : json_null(),
                     "on_stall", cryo_show_action(config->action).text, "updated_s", 0.0, "ended",
                     false, "messages", "verdicts", "dropped", 0);
}

static json_t *resources_of(const struct cryo_resources *resources)
{
    if (resources->nodes == 0)
        return json_null();
    return json_pack("{s:o, s:o, s:I, s:o}", "nodes", cryo_json_count_or_null(resources->nodes),
                     "cpus", cryo_json_count_or_null(resources->cpus), "gpus",
                     (json_int_t)resources->gpus, "memory_mb",
                     cryo_json_count_or_null(resources->memory_mb));
}

void cryo_report_describe(json_t *report, const struct cryo_watchdog_args *args)
{
    static const char *const later[] = {"verdict",     "last_progress_s", "last_line", "exit_code",
                                        "exit_signal", "cache",           "used",      "timeline"};

    json_object_set_new(report, "name", cryo_json_text_or_null(args->name));
    json_object_set_new(report, "ranks", cryo_json_count_or_null(args->ranks));
    json_object_set_new(report, "asked", resources_of(&args->asked));
    json_object_set_new(report, "given", resources_of(&args->given));
    for (size_t i = 0; i < CRYO_COUNT(later); i++)
        json_object_set_new(report, later[i], json_null());
}

void cryo_report_withhold(json_t *object, const char *key, const char *where)
{
    char name[CRYO_NAME_SIZE] = "";

    cryo_append(name, sizeof name, "%s_withheld", key);
    if (*where) {
        json_object_set_new(object, key, json_null());
        json_object_set_new(object, name, json_string(where));
    } else {
        json_object_del(object, name);
    }
}

void cryo_report_set_usage(json_t *report, const struct cryo_usage *usage, double tail_s)
{
    json_object_set_new(report, "last_progress_s", cryo_json_measured(usage->progress_s));
    json_object_set_new(report, "last_line", cryo_json_text_or_null(usage->last_line));
    cryo_report_withhold(report, "last_line", usage->last_line_withheld);
    json_object_set_new(report, "used", cryo_usage_write(usage, tail_s));
    json_object_set_new(report, "timeline", cryo_usage_timeline(usage));
}

void cryo_report_set_exit(json_t *report, int status)
{
    if (WIFSIGNALED(status))
        json_object_set_new(report, "exit_signal", json_integer(WTERMSIG(status)));
    else
        json_object_set_new(report, "exit_code", json_integer(WEXITSTATUS(status)));
}

bool cryo_report_set_verdict(json_t *report, enum cryo_verdict verdict)
{
    const char *name = verdict == CRYO_VERDICT_NONE ? NULL : cryo_verdict_name(verdict);

    return !cryo_equal(cryo_json_text(report, "verdict"), name) &&
           json_object_set_new(report, "verdict", cryo_json_text_or_null(name)) == 0;
}

bool cryo_report_continue(json_t *report, const char *earlier_text)
{
    static const char *const kept[] = {"messages", "verdicts", "dropped"};
    json_t *earlier = json_loads(earlier_text, 0, NULL);
    const bool is_ours =
        json_equal(json_object_get(earlier, "format"), json_object_get(report, "format")) &&
        json_equal(json_object_get(earlier, "job_id"), json_object_get(report, "job_id"));

    for (size_t i = 0; is_ours && i < CRYO_COUNT(kept); i++) {
        json_t *value = json_object_get(earlier, kept[i]);
        json_t *own = json_object_get(report, kept[i]);

        if (!value || !own || json_typeof(value) != json_typeof(own))
            continue;
        (void)json_array_extend(value, own);
        json_object_set(report, kept[i], value);
    }
    json_decref(earlier);
    return is_ours;
}

void cryo_report_withhold_quotes(json_t *report)
{
    static const char where[] = "the log of that run";
    const json_t *messages = json_object_get(report, "messages");
    const json_t *verdicts = json_object_get(report, "verdicts");

    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        const char *text = cryo_json_text(message, "text");
        struct cryo_line line;

        if (text && cryo_word_without_quote(text, where, &line))
            json_object_set_new(message, "text", json_string(line.text));
    }
    for (size_t i = 0; i < json_array_size(verdicts); i++) {
        json_t *evidence = json_object_get(json_array_get(verdicts, i), "evidence");

        if (cryo_json_text(evidence, "last_line"))
            cryo_report_withhold(evidence, "last_line", where);
    }
}

void cryo_report_set_type(json_t *report, const char *type)
{
    json_object_set_new(report, "type", cryo_json_text_or_null(type));
}

/* A full list loses entries from its middle: the first and the latest say the most. */
static json_t *add_entry(json_t *report, const char *key, json_t *entry)
{
    json_t *list = json_object_get(report, key);
    json_t *dropped = json_object_get(report, "dropped");

    if (json_array_size(list) >= MAX_ENTRIES && json_array_remove(list, MAX_ENTRIES / 2) == 0)
        json_integer_set(dropped, json_integer_value(dropped) + 1);
    return json_array_append_new(list, entry) == 0 ? entry : NULL;
}

void cryo_report_add_message(json_t *report, double at_s, const char *text, size_t length)
{
    add_entry(report, "messages",
              json_pack("{s:o, s:s%}", "at_s", cryo_json_rounded(at_s), "text", text, length));
}

static void add_phrase(json_t *evidence, const char *key, const char *phrase, bool applies)
{
    if (applies && *phrase)
        json_object_set_new(evidence, key, json_string(phrase));
}

static json_t *evidence_of(const struct cryo_judgement *now)
{
    const struct cryo_sample *latest = &now->latest;
    json_t *evidence = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:o, s:o}", "no_progress_s",
        cryo_json_rounded(now->quiet_s), "cpu_percent", cryo_json_rounded(now->cpu_percent),
        "cpu_wait_percent", cryo_json_rounded(now->wait_percent), "memory_wait_percent",
        cryo_json_rounded(CRYO_MIN(now->memory_percent, 100)), "gpu_percent",
        now->is_gpu_known && !latest->lost_gpu[0] ? cryo_json_rounded(now->gpu_percent)
                                                  : json_null(),
        "processes", (json_int_t)latest->processes, "busy_threads",
        (json_int_t)latest->busy_threads, "cores",
        latest->cores ? json_integer(latest->cores) : json_null(), "last_line",
        cryo_json_text_or_null(latest->last_line));

    cryo_report_withhold(evidence, "last_line", latest->last_line_withheld);
    add_phrase(evidence, "waiting_in", latest->waiting_in, now->is_spinning);
    add_phrase(evidence, "blocked_on", latest->blocked_on, true);
    add_phrase(evidence, "stopped", latest->stopped, true);
    add_phrase(evidence, "lost_rank", latest->lost_rank, true);
    add_phrase(evidence, "lost_gpu", latest->lost_gpu, true);
    add_phrase(evidence, "gpu_problem", latest->gpu_problem, true);
    add_phrase(evidence, "neighbour", latest->neighbour, now->verdict == CRYO_VERDICT_STARVED);
    add_phrase(evidence, "memory", latest->memory_limit, now->verdict == CRYO_VERDICT_THRASHING);
    return evidence;
}

json_t *cryo_report_add_verdict(json_t *report, const struct cryo_judge_config *config,
                                const struct cryo_judgement *judgement, json_t *stacks)
{
    json_t *verdicts = json_object_get(report, "verdicts");
    json_t *evidence = evidence_of(judgement);
    const size_t count = json_array_size(verdicts);

    /* Stacks are by far the largest part, so only the first and the latest verdicts keep them. */
    if (count > LATEST_WITH_STACKS)
        json_object_del(
            json_object_get(json_array_get(verdicts, count - LATEST_WITH_STACKS), "evidence"),
            "stacks");
    if (stacks)
        json_object_set_new(evidence, "stacks", stacks);
    return add_entry(
        report, "verdicts",
        json_pack("{s:s, s:o, s:s, s:o, s:o}", "verdict", cryo_verdict_name(judgement->verdict),
                  "at_s", cryo_json_rounded(judgement->at_s), "action",
                  cryo_show_action(cryo_respond(config, judgement).action).text, "doubt",
                  cryo_json_text_or_null(judgement->doubt), "evidence", evidence));
}

char *cryo_report_text(json_t *report, double at_s, bool ended)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);

    if (!out)
        return NULL;
    json_object_set_new(report, "updated_s", cryo_json_rounded(at_s));
    json_object_set_new(report, "ended", json_boolean(ended));
    const bool is_whole = json_dumpf(report, out, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) == 0 &&
                          fputc('\n', out) > 0;
    if (fclose(out) == 0 && is_whole)
        return text;
    free(text);
    return NULL;
}
