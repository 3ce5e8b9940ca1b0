/* The parser and writer of GRES and TRES strings, and arithmetic on GPU counts. */
#include "filter/gres.h"

#include <stdlib.h>

#include "util/text.h"
#include "util/units.h"

/* One item of a comma-separated list. name follows any "gres/", and end precedes any "(S:0,2)". */
struct item {
    const char *start;
    const char *name;
    size_t name_length;
    const char *end;
    const char *next;
};

static struct item item_at(const char *text)
{
    struct item item = {.start = text, .name = text};

    if (cryo_after(text, "gres:") || cryo_after(text, "gres/"))
        item.name += strlen("gres:");
    item.name_length = strcspn(item.name, ":=,(");
    item.next = item.end = item.name + strcspn(item.name, ",(");
    if (*item.next == '(')
        item.next = strchrnul(strchrnul(item.next, ')'), ',');
    item.next += *item.next == ',';
    return item;
}

static bool item_is(const struct item *item, const char *names)
{
    return cryo_list_has(names, ' ', item->name, item->name_length);
}

/* An all-digit word is a count, so gpu:3090 is 3090 GPUs; k, m and g multiply it. */
static bool parse_count(const char *word, size_t length, uint64_t *count)
{
    const size_t digits = strspn(word, "0123456789");
    const char *suffix = digits + 1 == length ? strchr("kmg", word[digits] | 0x20) : NULL;

    if (digits == 0 || (digits != length && !suffix))
        return false;
    *count = strtoull(word, NULL, 10);
    if (suffix)
        *count = cryo_times(*count, *suffix == 'k'   ? 1U << 10
                                    : *suffix == 'm' ? 1U << 20
                                                     : 1U << 30);
    *count = CRYO_MIN(*count, UINT32_MAX);
    return true;
}

/* Turns "(S:0-1,3)" into a bit mask. */
static uint64_t parse_sockets(const char *text)
{
    uint64_t sockets = 0;

    for (text = cryo_after(text, "(S:"); text && *text >= '0' && *text <= '9';) {
        char *end = NULL;
        const unsigned long first = strtoul(text, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        for (unsigned long socket = first; socket <= last && socket < 64; socket++)
            sockets |= UINT64_C(1) << socket;
        text = *end == ',' ? end + 1 : NULL;
    }
    return sockets;
}

static bool parse_kind(const struct item *item, struct cryo_gpu_kind *kind)
{
    *kind = (struct cryo_gpu_kind){.count = 1, .sockets = parse_sockets(item->end)};
    for (const char *word = item->name + item->name_length; word++ < item->end;) {
        const size_t length = strcspn(word, ":=,(");
        const bool is_count = word + length == item->end && parse_count(word, length, &kind->count);

        if (!is_count && !cryo_list_has("no_consume", ' ', word, length)) {
            if (kind->type[0] || length == 0 || length >= sizeof kind->type)
                return false;
            memcpy(kind->type, word, length);
        }
        word += length;
    }
    return true;
}

/* As in Slurm, a later count for the same type replaces the earlier one. */
static bool add_kind(struct cryo_gpus *gpus, const struct cryo_gpu_kind *kind)
{
    size_t i = 0;

    while (i < gpus->kinds && strcmp(gpus->kind[i].type, kind->type) != 0)
        i++;
    if (kind->count == 0) {
        if (i < gpus->kinds)
            gpus->kind[i] = gpus->kind[--gpus->kinds];
        return true;
    }
    if (i == CRYO_COUNT(gpus->kind))
        return false;
    gpus->kind[i] = *kind;
    gpus->kinds += i == gpus->kinds;
    return true;
}

bool cryo_gpus_parse(const char *text, struct cryo_gpus *gpus, struct cryo_tres_extras *extras)
{
    gpus->kinds = 0;
    while (text && *text) {
        const struct item item = item_at(text);
        struct cryo_gpu_kind kind;

        if (item_is(&item, "gpu")) {
            if (!parse_kind(&item, &kind) || !add_kind(gpus, &kind))
                return false;
        } else if (extras) {
            extras->shares_gpu |= item_is(&item, "shard mps");
            extras->has_others |= !item_is(&item, "cpu");
        }
        text = item.next;
    }
    return true;
}

uint64_t cryo_gpus_count(const char *text)
{
    struct cryo_gpus gpus;

    return cryo_gpus_parse(text, &gpus, NULL) ? cryo_gpus_total(&gpus) : 0;
}

static bool has_name(const char *list, const struct item *wanted)
{
    for (struct item item; *list; list = item.next) {
        item = item_at(list);
        if (item.name_length == wanted->name_length &&
            memcmp(item.name, wanted->name, item.name_length) == 0)
            return true;
    }
    return false;
}

bool cryo_gres_has_others(const char *node, const char *request)
{
    for (struct item item; request && *request; request = item.next) {
        struct cryo_gpu_kind kind;

        item = item_at(request);
        if (item.name_length && !item_is(&item, "gpu none") && parse_kind(&item, &kind) &&
            kind.count > 0 && !has_name(node, &item))
            return false;
    }
    return true;
}

bool cryo_gpus_equal(const struct cryo_gpus *a, const struct cryo_gpus *b)
{
    for (size_t i = 0; a->kinds == b->kinds && i < a->kinds; i++)
        if (a->kind[i].count != b->kind[i].count || strcmp(a->kind[i].type, b->kind[i].type) != 0)
            return false;
    return a->kinds == b->kinds;
}

void cryo_gpus_scale(struct cryo_gpus *gpus, uint64_t times, uint64_t parts)
{
    for (size_t i = 0; i < gpus->kinds; i++) {
        const uint64_t count = cryo_div_up(cryo_times(gpus->kind[i].count, times), parts);

        gpus->kind[i].count = CRYO_MIN(count, UINT32_MAX);
    }
}

uint64_t cryo_gpus_of_type(const struct cryo_gpus *node, const char *type)
{
    uint64_t count = 0;

    for (size_t i = 0; i < node->kinds; i++)
        if (!*type || strcmp(node->kind[i].type, type) == 0)
            count += node->kind[i].count;
    return count;
}

void cryo_gpus_append(char *buffer, size_t size, const struct cryo_gpus *gpus, const char *prefix,
                      char mark)
{
    for (size_t i = 0; i < gpus->kinds; i++) {
        const char *type = gpus->kind[i].type;

        cryo_append(buffer, size, "%s%s%s%s", *buffer ? "," : "", prefix,
                    *prefix && *type ? ":" : "", type);
        if (*prefix || *type)
            cryo_append(buffer, size, "%c", mark);
        cryo_append(buffer, size, "%s", cryo_show_count(gpus->kind[i].count).text);
    }
}

void cryo_tres_rewrite(char *buffer, size_t size, const char *original,
                       struct cryo_tres_syntax syntax, const struct cryo_gpus *gpus, uint32_t cpus)
{
    *buffer = '\0';
    while (original && *original) {
        const struct item item = item_at(original);
        const char *comma = *buffer ? "," : "";

        if (item_is(&item, "cpu") && cpus)
            cryo_append(buffer, size, "%scpu%c%u", comma, syntax.mark, cpus);
        else if (!item_is(&item, "cpu gpu"))
            cryo_append(buffer, size, "%s%.*s", comma, (int)(item.end - item.start), item.start);
        original = item.next;
    }
    cryo_gpus_append(buffer, size, gpus, syntax.gpu_prefix, syntax.mark);
}
