#include "config/values.h"

#include <stdio.h>
#include <strings.h>

/* A string as it is, and a number or boolean as it would be typed, so that 4 and "4" are one. */
struct scalar {
    char text[CRYO_NAME_SIZE];
};

static struct scalar scalar_of(const json_t *value)
{
    struct scalar scalar = {""};
    const char *text = json_string_value(value);

    if (text && json_string_length(value) < sizeof scalar.text) {
        cryo_copy(scalar.text, sizeof scalar.text, text + strspn(text, " \t"));
        for (size_t n = strlen(scalar.text); n && strchr(" \t", scalar.text[n - 1]); n--)
            scalar.text[n - 1] = '\0';
    } else if (json_is_number(value)) {
        snprintf(scalar.text, sizeof scalar.text, "%.15g", json_number_value(value));
    } else if (json_is_boolean(value)) {
        cryo_copy(scalar.text, sizeof scalar.text, json_is_true(value) ? "true" : "false");
    }
    return scalar;
}

static bool says(const json_t *value, const char *word)
{
    return strcasecmp(scalar_of(value).text, word) == 0;
}

static bool says_off(const json_t *value)
{
    return says(value, "off") || says(value, "false");
}

static bool read_mode(const json_t *value, void *field, struct cryo_settings *owner)
{
    (void)owner;
    *(enum cryo_mode *)field = says(value, "enforce") ? CRYO_MODE_ENFORCE : CRYO_MODE_AUDIT;
    return says(value, "enforce") || says(value, "audit");
}

static json_t *show_mode(const void *field)
{
    return json_string(cryo_mode_name(*(const enum cryo_mode *)field));
}

static bool read_flag(const json_t *value, void *field, struct cryo_settings *owner)
{
    (void)owner;
    *(bool *)field = says(value, "true") || says(value, "yes");
    return *(bool *)field || says(value, "false") || says(value, "no");
}

static json_t *show_flag(const void *field)
{
    return json_boolean(*(const bool *)field);
}

static const char *keep(struct cryo_settings *owner, const char *text)
{
    char *copy = cryo_settings_allocate(owner, strlen(text) + 1, 1);

    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

/* "off" lets a partition drop what it would inherit. */
static bool read_name(const json_t *value, void *field, struct cryo_settings *owner)
{
    const struct scalar name = scalar_of(value);

    *(const char **)field = says_off(value) ? NULL : keep(owner, name.text);
    return says_off(value) || (*(const char **)field && cryo_is_name(name.text));
}

static bool read_path(const json_t *value, void *field, struct cryo_settings *owner)
{
    const char *path = json_string_value(value);

    (void)owner;
    *(const char **)field = path;
    return path && path[0] == '/';
}

static bool read_path_or_off(const json_t *value, void *field, struct cryo_settings *owner)
{
    *(const char **)field = NULL;
    return says_off(value) || read_path(value, field, owner);
}

static json_t *show_text(const void *field)
{
    return json_string(*(const char *const *)field);
}

static bool read_count(const json_t *value, void *field, struct cryo_settings *owner)
{
    uint32_t *count = field;

    (void)owner;
    return cryo_parse_count(scalar_of(value).text, count) && *count > 0 && *count <= UINT16_MAX;
}

static json_t *show_count(const void *field)
{
    const uint32_t count = *(const uint32_t *)field;

    return count ? json_integer(count) : NULL;
}

static bool read_ratio(const json_t *value, void *field, struct cryo_settings *owner)
{
    *(uint32_t *)field = CRYO_RATIO_OFF;
    return says_off(value) || says(value, "0") || read_count(value, field, owner);
}

static bool read_ceiling(const json_t *value, void *field, struct cryo_settings *owner)
{
    *(uint32_t *)field = CRYO_RATIO_SHARE;
    return says(value, "share") || read_ratio(value, field, owner);
}

static json_t *show_ratio(const void *field)
{
    const uint32_t ratio = *(const uint32_t *)field;

    if (ratio == CRYO_RATIO_OFF || ratio == CRYO_RATIO_SHARE)
        return json_string(ratio == CRYO_RATIO_OFF ? "off" : "share");
    return json_integer(ratio);
}

static bool read_size(const json_t *value, void *field, struct cryo_settings *owner)
{
    (void)owner;
    return cryo_parse_size(scalar_of(value).text, field);
}

/* No GPU is that small. "vram": 48 leaves the memory unknown, rather than break the file. */
static bool read_vram(const json_t *value, void *field, struct cryo_settings *owner)
{
    uint64_t *mb = field;
    double number = 0;

    if (!read_size(value, field, owner))
        return false;
    if (*mb >= 512)
        return true;
    *mb = 0;
    return cryo_size_lacks_unit(scalar_of(value).text, &number);
}

static json_t *show_size(const void *field)
{
    const uint64_t mb = *(const uint64_t *)field;

    return mb ? json_string(cryo_show_size(mb).text) : NULL;
}

static bool read_stall(const json_t *value, void *field, struct cryo_settings *owner)
{
    (void)owner;
    return cryo_parse_stall(says_off(value) ? "off" : scalar_of(value).text, field);
}

static bool read_duration(const json_t *value, void *field, struct cryo_settings *owner)
{
    (void)owner;
    return cryo_parse_duration(scalar_of(value).text, field) && *(const double *)field > 0;
}

static json_t *show_stall(const void *field)
{
    const double seconds = *(const double *)field;

    return json_string(seconds < 0 ? "off" : cryo_show_duration(seconds).text);
}

static bool read_action(const json_t *value, void *field, struct cryo_settings *owner)
{
    (void)owner;
    return cryo_parse_action(scalar_of(value).text, field);
}

static json_t *show_action(const void *field)
{
    return json_string(cryo_show_action(*(const struct cryo_action *)field).text);
}

static bool read_percent(const json_t *value, void *field, struct cryo_settings *owner)
{
    const struct scalar number = scalar_of(value);
    char *rest = NULL;
    const double percent = strtod(number.text, &rest);

    (void)owner;
    *(double *)field = percent;
    return (!*rest || strcmp(rest, "%") == 0) && percent > 0 && percent <= 100;
}

static json_t *show_percent(const void *field)
{
    return json_real(*(const double *)field);
}

/* One item may stand without brackets. The items that the field already has are kept if extend. */
static bool read_list(const json_t *value, const char *const **field, struct cryo_settings *owner,
                      bool (*accepts)(const char *item), bool extend)
{
    const size_t added = json_is_array(value) ? json_array_size(value) : 1;
    size_t count = 0;

    while (extend && *field && (*field)[count])
        count++;
    const char **list = cryo_settings_allocate(owner, count + added + 1, sizeof *list);
    if (!list)
        return false;
    for (size_t i = 0; i < count; i++)
        list[i] = (*field)[i];
    for (size_t i = 0; i < added; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        const char *text =
            json_is_integer(item) ? keep(owner, scalar_of(item).text) : json_string_value(item);

        if (!text || !accepts(text))
            return false;
        if (!cryo_names_have(list, text))
            list[count++] = text;
    }
    *field = list;
    return true;
}

static bool is_word(const char *text)
{
    return *text && !strpbrk(text, " \t,");
}

static bool read_guard(const json_t *value, void *field, struct cryo_settings *owner)
{
    (void)owner;
    return cryo_parse_guard(scalar_of(value).text, field);
}

static json_t *show_guard(const void *field)
{
    return json_string(cryo_show_guard(*(const struct cryo_guard *)field).text);
}

static bool is_phrase(const char *text)
{
    return strlen(text) >= 3 && !strchr(text, '\n');
}

static bool is_option(const char *text)
{
    return text[0] == '-' && text[1] && is_word(text);
}

static bool read_words(const json_t *value, void *field, struct cryo_settings *owner)
{
    return read_list(value, field, owner, is_word, false);
}

static bool read_phrases(const json_t *value, void *field, struct cryo_settings *owner)
{
    return read_list(value, field, owner, is_phrase, true);
}

static bool read_commands(const json_t *value, void *field, struct cryo_settings *owner)
{
    return read_list(value, field, owner, cryo_catalog_accepts, true);
}

static bool read_options(const json_t *value, void *field, struct cryo_settings *owner)
{
    return read_list(value, field, owner, is_option, true);
}

static bool read_types(const json_t *value, void *field, struct cryo_settings *owner)
{
    return read_list(value, field, owner, cryo_is_name, true);
}

static json_t *show_list(const void *field)
{
    const char *const *item = *(const char *const *const *)field;
    json_t *list = item ? json_array() : NULL;

    for (; item && *item; item++)
        json_array_append_new(list, json_string(*item));
    return list;
}

const struct cryo_value_kind CRYO_VALUE_MODE = {"enforce or audit", read_mode, show_mode};
const struct cryo_value_kind CRYO_VALUE_FLAG = {"true or false", read_flag, show_flag};
const struct cryo_value_kind CRYO_VALUE_NAME = {"one name, or off", read_name, show_text};
const struct cryo_value_kind CRYO_VALUE_PATH = {"a path that starts with /", read_path, show_text};
const struct cryo_value_kind CRYO_VALUE_PATH_OR_OFF = {"a path that starts with /, or off",
                                                       read_path_or_off, show_text};
const struct cryo_value_kind CRYO_VALUE_GUARD = {CRYO_GUARD_FORMS, read_guard, show_guard};
const struct cryo_value_kind CRYO_VALUE_DURATION = {CRYO_DURATION_FORMS, read_duration, show_stall};
const struct cryo_value_kind CRYO_VALUE_PHRASES = {"a list of texts of 3 characters or more",
                                                   read_phrases, show_list};
const struct cryo_value_kind CRYO_VALUE_COUNT = {"a whole number from 1", read_count, show_count};
const struct cryo_value_kind CRYO_VALUE_RATIO = {"a whole number, or off", read_ratio, show_ratio};
const struct cryo_value_kind CRYO_VALUE_CEILING = {"a whole number, share or off", read_ceiling,
                                                   show_ratio};
const struct cryo_value_kind CRYO_VALUE_SIZE = {CRYO_SIZE_FORMS, read_size, show_size};
const struct cryo_value_kind CRYO_VALUE_VRAM = {"a GPU's memory with its unit, such as 48G",
                                                read_vram, show_size};
const struct cryo_value_kind CRYO_VALUE_STALL = {CRYO_STALL_FORMS, read_stall, show_stall};
const struct cryo_value_kind CRYO_VALUE_ACTION = {CRYO_ACTION_FORMS, read_action, show_action};
const struct cryo_value_kind CRYO_VALUE_PERCENT = {"a number above 0, up to 100", read_percent,
                                                   show_percent};
const struct cryo_value_kind CRYO_VALUE_WORDS = {"a list of names, each in its own quotes",
                                                 read_words, show_list};
const struct cryo_value_kind CRYO_VALUE_TYPES = {"a list of job types", read_types, show_list};
const struct cryo_value_kind CRYO_VALUE_VARIABLES = {"a list of variables' names", read_types,
                                                     show_list};
const struct cryo_value_kind CRYO_VALUE_OPTIONS = {"a list of options, such as [\"--threads\"]",
                                                   read_options, show_list};
const struct cryo_value_kind CRYO_VALUE_COMMANDS = {
    "a list of \"PROGRAM\" or \"PROGRAM SUBCOMMAND\", with no directory and two characters before "
    "any *",
    read_commands, show_list};

bool cryo_value_lacks_unit(const struct cryo_value_kind *kind, const json_t *value,
                           struct cryo_error *advice)
{
    const struct scalar typed = scalar_of(value);
    const bool is_size = kind == &CRYO_VALUE_SIZE || kind == &CRYO_VALUE_VRAM;
    double number = 0;

    if (is_size && cryo_size_lacks_unit(typed.text, &number))
        cryo_fail(advice, "has no unit, so it says %g MB; you probably mean \"%gG\"", number,
                  number);
    else if (kind == &CRYO_VALUE_DURATION && cryo_parse_bare_number(typed.text, &number))
        cryo_fail(advice, "has no unit, so it says %g minute%s; you probably mean \"%gs\"", number,
                  number == 1 ? "" : "s", number);
    else
        return false;
    return true;
}
