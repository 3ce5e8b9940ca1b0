/* The memory sizes of common NVIDIA GPUs. */
#include "gpu_models.h"

#include <ctype.h>
#include <stdlib.h>

/* The 80 of a100_80gb. */
static unsigned gb_in_name(const char *type)
{
    for (const char *at = type; *at; at++) {
        char *unit = NULL;
        const bool starts_word = at > type && !isalnum((unsigned char)at[-1]);
        const unsigned long gb =
            starts_word && isdigit((unsigned char)*at) ? strtoul(at, &unit, 10) : 0;

        if (gb > 0 && gb < 1000 && strncasecmp(unit, "gb", 2) == 0)
            return (unsigned)gb;
    }
    return 0;
}

unsigned cryo_vram_of_name(const char *type)
{
    static const struct {
        const char *ending;
        unsigned gb;
    } cards[] = {{"1080ti", 11}, {"2080ti", 11}, {"3090", 24},  {"4090", 24},    {"5090", 32},
                 {"a4000", 16},  {"a5000", 24},  {"a6000", 48}, {"6000ada", 48}, {"a40", 48},
                 {"l40", 48},    {"l40s", 48},   {"l4", 24},    {"t4", 16},      {"h200", 141}};
    char plain[CRYO_NAME_SIZE] = "";
    size_t length = 0;

    for (const char *at = type; *at && length + 1 < sizeof plain; at++)
        if (isalnum((unsigned char)*at))
            plain[length++] = (char)tolower((unsigned char)*at);
    for (size_t i = 0; i < CRYO_COUNT(cards) && !gb_in_name(type); i++)
        if (length >= strlen(cards[i].ending) &&
            cryo_equal(plain + length - strlen(cards[i].ending), cards[i].ending))
            return cards[i].gb;
    return gb_in_name(type);
}

unsigned cryo_vram_of_reading(uint64_t memory_mb)
{
    static const unsigned usual[] = {8, 11, 12, 16, 20, 24, 32, 40, 48, 80, 94, 96, 141};

    for (size_t i = 0; i < CRYO_COUNT(usual); i++)
        if (memory_mb <= usual[i] * 1024ULL && memory_mb >= usual[i] * 920ULL)
            return usual[i];
    return (unsigned)CRYO_MIN(memory_mb / 1024, 9999);
}
