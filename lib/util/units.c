/* Parses and prints durations, sizes and counts. */
#include "util/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "util/text.h"

static const double MAX_DURATION_S = 3650.0 * 86400;
static const double MAX_MB = 1e12;

static const char *skip_blanks(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Reads digits with an optional fraction. Returns what follows them, or NULL. */
static const char *read_number(const char *text, double *number)
{
    double digits = 0;
    double scale = 1;
    bool any = false;

    for (; isdigit((unsigned char)*text); text++, any = true)
        digits = digits * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++, any = true) {
            digits = digits * 10 + (*text - '0');
            scale *= 10;
        }
    *number = digits / scale;
    return any ? text : NULL;
}

struct unit {
    const char *names;
    double factor;
};

/* Reads a unit's name and the blanks around it. Returns what follows, or NULL. */
static const char *read_unit(const char *text, const struct unit *units, double *factor)
{
    char name[16];
    size_t length = 0;

    for (text = skip_blanks(text); isalpha((unsigned char)*text) && length < sizeof name; text++)
        name[length++] = (char)tolower((unsigned char)*text);
    for (; length && units->names; units++)
        if (cryo_list_has(units->names, ' ', name, length)) {
            *factor = units->factor;
            return skip_blanks(text);
        }
    return NULL;
}

/* 90s, 1.5h, 1h30m */
static bool parse_named_duration(const char *text, double *seconds)
{
    static const struct unit units[] = {{"s sec secs second seconds", 1},
                                        {"m min mins minute minutes", 60},
                                        {"h hr hrs hour hours", 3600},
                                        {"d day days", 86400},
                                        {NULL, 0}};

    *seconds = 0;
    do {
        double number = 0;
        double factor = 0;

        if (!(text = read_number(text, &number)) || !(text = read_unit(text, units, &factor)))
            return false;
        *seconds += number * factor;
    } while (*text);
    return true;
}

/* M, M:S, H:M:S, D-H, D-H:M and D-H:M:S, as in sbatch --time. */
static bool parse_slurm_duration(const char *text, double *seconds)
{
    double days = 0;
    double field[3] = {0};
    size_t count = 0;
    const char *rest = read_number(text, &days);
    const bool has_days = rest && *rest == '-';

    if (has_days)
        text = rest + 1;
    while ((text = read_number(text, &field[count])) && ++count < 3 && *text == ':')
        text++;
    if (!text || *skip_blanks(text))
        return false;
    if (has_days || count == 3)
        *seconds = (has_days ? days * 86400 : 0) + field[0] * 3600 + field[1] * 60 + field[2];
    else
        *seconds = field[0] * 60 + field[1];
    return true;
}

bool cryo_parse_duration(const char *text, double *seconds)
{
    double value = 0;

    text = skip_blanks(text);
    if (!parse_slurm_duration(text, &value) && !parse_named_duration(text, &value))
        return false;
    if (!(value <= MAX_DURATION_S))
        return false;
    *seconds = value;
    return true;
}

bool cryo_parse_size(const char *text, uint64_t *mb)
{
    static const struct unit units[] = {{"k kb kib", 1.0 / 1024},
                                        {"m mb mib", 1},
                                        {"g gb gib", 1024},
                                        {"t tb tib", 1024.0 * 1024},
                                        {NULL, 0}};
    double number = 0;
    double factor = 1;

    if (!(text = read_number(skip_blanks(text), &number)))
        return false;
    if (*skip_blanks(text) && (!(text = read_unit(text, units, &factor)) || *text))
        return false;
    number *= factor;
    if (!(number <= MAX_MB))
        return false;
    *mb = (uint64_t)number + ((double)(uint64_t)number < number);
    return true;
}

bool cryo_parse_count(const char *text, uint32_t *count)
{
    uint64_t value = 0;

    text = skip_blanks(text);
    if (!isdigit((unsigned char)*text))
        return false;
    for (; isdigit((unsigned char)*text) && value <= INT32_MAX; text++)
        value = value * 10 + (uint64_t)(*text - '0');
    if (value > INT32_MAX || *skip_blanks(text))
        return false;
    *count = (uint32_t)value;
    return true;
}

bool cryo_parse_bare_number(const char *text, double *number)
{
    double value = 0;

    if (!(text = read_number(skip_blanks(text), &value)) || *skip_blanks(text))
        return false;
    *number = value;
    return true;
}

bool cryo_size_lacks_unit(const char *text, double *number)
{
    return cryo_parse_bare_number(text, number) && *number > 0 && *number < 1000;
}

struct cryo_shown cryo_show_duration(double seconds)
{
    static const struct {
        uint64_t seconds;
        char letter;
    } parts[] = {{3600, 'h'}, {60, 'm'}, {1, 's'}};
    struct cryo_shown shown = {""};
    uint64_t left = (uint64_t)seconds;

    for (size_t i = 0; i < CRYO_COUNT(parts); i++) {
        if (left >= parts[i].seconds || (parts[i].seconds == 1 && !shown.text[0]))
            cryo_append(shown.text, sizeof shown.text, "%" PRIu64 "%c", left / parts[i].seconds,
                        parts[i].letter);
        left %= parts[i].seconds;
    }
    return shown;
}

static struct cryo_shown show_number(uint64_t number, char unit)
{
    struct cryo_shown shown;

    snprintf(shown.text, sizeof shown.text, "%" PRIu64 "%c", number, unit);
    return shown;
}

struct cryo_shown cryo_show_size(uint64_t mb)
{
    return mb && mb % 1024 == 0 ? show_number(mb / 1024, 'G') : show_number(mb, 'M');
}

struct cryo_shown cryo_show_about(double mb)
{
    const char *unit = "MGTP";
    struct cryo_shown shown = {""};

    for (; mb >= 1023.5 && unit[1]; unit++)
        mb /= 1024;

    const uint64_t tenths = (uint64_t)(CRYO_MIN(CRYO_MAX(mb, 0), 1e6) * 10 + 0.5);
    if (*unit == 'M' || tenths >= 1000 || tenths % 10 == 0)
        return show_number((tenths + 5) / 10, *unit);
    cryo_append(shown.text, sizeof shown.text, "%" PRIu64 ".%" PRIu64 "%c", tenths / 10,
                tenths % 10, *unit);
    return shown;
}

struct cryo_shown cryo_show_count(uint64_t count)
{
    return show_number(count, '\0');
}
