/* Formats and parses the lines of a trace. */
#include "judge/trace.h"

#include <stdio.h>
#include <stdlib.h>

static const int FORMAT = 1;

char *cryo_json_with_newline(const json_t *value, size_t flags)
{
    char *body = json_dumps(value, flags);
    char *text = NULL;

    if (body && asprintf(&text, "%s\n", body) < 0)
        text = NULL;
    free(body);
    return text;
}

/* Drops both references. */
static char *merged_line(json_t *object, json_t *more)
{
    char *line = json_object_update(object, more) == 0
                     ? cryo_json_with_newline(object, JSON_COMPACT | JSON_REAL_PRECISION(9))
                     : NULL;

    json_decref(object);
    json_decref(more);
    return line;
}

char *cryo_trace_head(const struct cryo_judge_config *config)
{
    return merged_line(json_pack("{s:i}", "trace_format", FORMAT), cryo_judge_config_write(config));
}

char *cryo_trace_line(const struct cryo_sample *sample)
{
    return merged_line(cryo_fields_write(cryo_totals_fields, &sample->totals),
                       cryo_fields_write(cryo_sample_fields, sample));
}

static const char *read_sample(const json_t *object, struct cryo_sample *sample)
{
    *sample = (struct cryo_sample){0};
    const char *wrong = cryo_fields_read(cryo_totals_fields, object, &sample->totals);

    wrong = wrong ? wrong : cryo_fields_read(cryo_sample_fields, object, sample);
    if (wrong)
        return wrong;
    return sample->totals.span_s <= 0                 ? "span_s"
           : sample->stack_state > CRYO_STACKS_FAILED ? "look"
                                                      : NULL;
}

static int parse_object(struct cryo_trace_parser *parser, const json_t *object,
                        struct cryo_error *error)
{
    const json_t *format = json_object_get(object, "trace_format");

    if (!format && !parser->has_head)
        return cryo_fail(error, "line %zu: this is not a trace; sbatch --cryo-trace records one",
                         parser->line);
    if (json_integer_value(format) > FORMAT)
        return cryo_fail(error, "line %zu: its format is %lld, and this release reads up to %d",
                         parser->line, (long long)json_integer_value(format), FORMAT);

    const char *wrong = format ? cryo_judge_config_read(object, &parser->config)
                               : read_sample(object, &parser->sample);
    if (wrong)
        return cryo_fail(error, "line %zu: \"%s\" is missing or not valid", parser->line, wrong);
    parser->has_head = true;
    return 0;
}

enum cryo_trace_item cryo_trace_parse(struct cryo_trace_parser *parser, const char *line,
                                      bool hit_eof, struct cryo_error *error)
{
    enum cryo_trace_item item = CRYO_TRACE_ERROR;
    json_error_t failure;

    if (parser->line++ == 0 && cryo_after(line, "\xef\xbb\xbf")) /* a byte order mark */
        line += 3;
    if (!line[strspn(line, " \t\r\n")])
        return CRYO_TRACE_BLANK;

    json_t *object = json_loads(line, 0, &failure);
    if (!object && parser->has_head) {
        cryo_fail(error, "line %zu: %s", parser->line, failure.text);
        return hit_eof ? CRYO_TRACE_UNFINISHED : CRYO_TRACE_ERROR;
    }
    if (parse_object(parser, object, error) == 0)
        item = json_object_get(object, "trace_format") ? CRYO_TRACE_HEAD : CRYO_TRACE_SAMPLE;
    json_decref(object);
    return item;
}
