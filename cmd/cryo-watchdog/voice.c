#include "voice.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/fields.h"
#include "watch/wording.h"

/* slurmstepd waits a quarter of a second for the watchdog. */
static const double LAST_DEADLINE_S = 0.2;

enum {
    LARGEST_TRACE = 64 << 20
};

static double elapsed_s(const struct cryo_voice *voice)
{
    return cryo_now_s() - voice->started_s;
}

static void add_line(struct cryo_voice *voice, char *line, size_t size)
{
    cryo_make_printable(line);
    cryo_report_add_message(voice->report, elapsed_s(voice), line, strlen(line));
    voice->is_unsaved = true;
    cryo_join(line, size, "\n");
    cryo_outlet_add(&voice->outlet, CRYO_TAIL_STDERR, line);
    if (voice->has_own_log)
        cryo_outlet_add(&voice->outlet, CRYO_TAIL_LOG, line);
}

/* A requeue empties the job's log, and the reason with it. */
static void recall_requeue(struct cryo_voice *voice)
{
    const struct cryo_brief *brief = voice->outlet.brief;
    const json_t *verdicts = json_object_get(voice->report, "verdicts");
    const json_t *last = json_array_get(verdicts, json_array_size(verdicts) - 1);
    const char *verdict = cryo_json_text(last, "verdict");
    char line[256] = "";

    if (!brief->is_batch || !verdict || !cryo_equal(cryo_json_text(last, "action"), "requeue"))
        return;
    cryo_append(
        line, sizeof line,
        "cryo: this is run %u of the job, which was requeued as %.32s; its report has the evidence",
        brief->terms.restarts + 1, verdict);
    add_line(voice, line, sizeof line);
}

static void place(struct cryo_voice *voice)
{
    struct cryo_earlier_report earlier = {0};

    if (!cryo_outlet_place(&voice->outlet, &earlier))
        return;
    if (earlier.text && cryo_report_continue(voice->report, earlier.text)) {
        if (!earlier.may_quote)
            cryo_report_withhold_quotes(voice->report);
        recall_requeue(voice);
    }
    free(earlier.text);
}

static void flush(struct cryo_voice *voice, bool ended)
{
    struct cryo_outlet *outlet = &voice->outlet;
    /* A job on fifty nodes should not leave fifty reports that say nothing. */
    const bool is_wanted = !outlet->brief->other_node[0] ||
                           json_array_size(json_object_get(voice->report, "verdicts")) > 0;

    if (!outlet->is_placed)
        place(voice);

    char *text = voice->is_unsaved && is_wanted
                     ? cryo_report_text(voice->report, elapsed_s(voice), ended)
                     : NULL;
    if (text && cryo_outlet_save_report(outlet, text))
        voice->is_unsaved = false;
    free(text);
    if (outlet->failure && !voice->has_complained) {
        char line[PATH_MAX] = "";

        voice->has_complained = true;
        cryo_append(line, sizeof line - 1, "cryo: cannot write %s.json: %s", outlet->stem,
                    strerror(outlet->failure));
        add_line(voice, line, sizeof line);
    }
    cryo_outlet_flush(outlet);
}

void cryo_voice_flush(struct cryo_voice *voice)
{
    flush(voice, false);
}

void cryo_voice_open(struct cryo_voice *voice, const struct cryo_brief *brief, bool has_files)
{
    *voice = (struct cryo_voice){
        .outlet = {.brief = brief,
                   .was_removed = !has_files,
                   .deadline_s = CRYO_MAX(CRYO_MIN(brief->terms.interval_s, 5), 0.5)},
        .report = cryo_report_create(&brief->terms, brief->type),
        .is_unsaved = true,
        .started_s = cryo_now_s()};
    cryo_report_describe(voice->report, brief);
    for (const char *line = brief->messages; *line; line += strspn(line, "\n")) {
        const size_t length = strcspn(line, "\n");

        cryo_report_add_message(voice->report, 0, line, length);
        line += length;
    }
}

void cryo_voice_close(struct cryo_voice *voice)
{
    voice->outlet.deadline_s = LAST_DEADLINE_S;
    cryo_errand_finish(&voice->outlet.for_files, LAST_DEADLINE_S / 4);
    voice->is_unsaved = true;
    flush(voice, true);
}

void cryo_voice_say(struct cryo_voice *voice, const char *format, ...)
{
    char line[sizeof(struct cryo_line) + 128] = "cryo: ";
    const size_t used = strlen(line);
    va_list args;

    va_start(args, format);
    vsnprintf(line + used, sizeof line - used - 1, format, args);
    va_end(args);
    add_line(voice, line, sizeof line);
    flush(voice, false);
}

void cryo_voice_keep_own_log(struct cryo_voice *voice)
{
    const json_t *messages = json_object_get(voice->report, "messages");

    for (size_t i = 0; !voice->has_own_log && i < json_array_size(messages); i++) {
        const char *text = cryo_json_text(json_array_get(messages, i), "text");

        cryo_outlet_add(&voice->outlet, CRYO_TAIL_LOG, text ? text : "");
        cryo_outlet_add(&voice->outlet, CRYO_TAIL_LOG, "\n");
    }
    voice->has_own_log = true;
}

void cryo_voice_trace(struct cryo_voice *voice, char *line)
{
    if (line && voice->traced_bytes < LARGEST_TRACE) {
        cryo_outlet_add(&voice->outlet, CRYO_TAIL_TRACE, line);
        voice->traced_bytes += strlen(line);
        if (voice->traced_bytes >= LARGEST_TRACE)
            cryo_voice_say(voice, "the trace has reached %d MB, and ends here",
                           LARGEST_TRACE >> 20);
    }
    free(line);
}
