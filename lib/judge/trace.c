#include "judge/trace.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FORMAT = 1,
    MAX_LINE_LENGTH = 32768,
};

static char *line_of(json_t *object, json_t *more)
{
    char *body = json_object_update(object, more) == 0
                     ? json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(9))
                     : NULL;
    char *line = NULL;

    if (body && asprintf(&line, "%s\n", body) < 0)
        line = NULL;
    free(body);
    json_decref(object);
    json_decref(more);
    return line;
}

char *cryo_trace_head(const struct cryo_judge_config *config)
{
    return line_of(json_pack("{s:i}", "trace_format", FORMAT), cryo_judge_config_write(config));
}

char *cryo_trace_line(const struct cryo_sample *sample)
{
    return line_of(cryo_fields_write(cryo_totals_fields, &sample->totals),
                   cryo_fields_write(cryo_sample_fields, sample));
}

static const char *read_sample(const json_t *object, struct cryo_sample *sample)
{
    *sample = (struct cryo_sample){0};
    const char *wrong = cryo_fields_read(cryo_totals_fields, object, &sample->totals);

    wrong = wrong ? wrong : cryo_fields_read(cryo_sample_fields, object, sample);
    if (wrong)
        return wrong;
    return sample->totals.span_s <= 0          ? "span_s"
           : sample->look > CRYO_STACKS_FAILED ? "look"
                                               : NULL;
}

static enum cryo_trace_item read_item(struct cryo_trace_reader *reader, const json_t *object,
                                      struct cryo_error *error)
{
    const json_t *format = json_object_get(object, "trace_format");
    const char *wrong = NULL;

    if (!format && !reader->has_head) {
        cryo_fail(error, "line %zu: this is not a trace; sbatch --cryo-trace records one",
                  reader->line);
        return CRYO_TRACE_ERROR;
    }
    if (json_integer_value(format) > FORMAT) {
        cryo_fail(error, "line %zu: its format is %lld, and this release reads up to %d",
                  reader->line, (long long)json_integer_value(format), FORMAT);
        return CRYO_TRACE_ERROR;
    }
    wrong = format ? cryo_judge_config_read(object, &reader->config)
                   : read_sample(object, &reader->sample);
    if (wrong) {
        cryo_fail(error, "line %zu: \"%s\" is missing or not valid", reader->line, wrong);
        return CRYO_TRACE_ERROR;
    }
    reader->has_head = true;
    return format ? CRYO_TRACE_HEAD : CRYO_TRACE_SAMPLE;
}

enum cryo_trace_item cryo_trace_next(struct cryo_trace_reader *reader, struct cryo_error *error)
{
    char buffer[MAX_LINE_LENGTH];
    const char *text = "";
    json_error_t failure;

    while (!text[strspn(text, " \t\r\n")]) {
        if (!fgets(buffer, sizeof buffer, reader->file)) {
            cryo_fail(error, "line %zu: %s", reader->line + 1,
                      ferror(reader->file) ? strerror(errno) : "the file is empty");
            return ferror(reader->file) || !reader->has_head ? CRYO_TRACE_ERROR : CRYO_TRACE_END;
        }
        text = reader->line++ == 0 && cryo_after(buffer, "\xef\xbb\xbf") ? buffer + 3 : buffer;
    }

    json_t *object = json_loads(text, 0, &failure);
    enum cryo_trace_item item = CRYO_TRACE_ERROR;
    reader->is_cut_short = !object && reader->has_head && feof(reader->file);
    if (reader->is_cut_short)
        item = CRYO_TRACE_END;
    else if (object || !reader->has_head)
        item = read_item(reader, object, error);
    else
        cryo_fail(error, "line %zu: %s", reader->line, failure.text);
    json_decref(object);
    return item;
}
