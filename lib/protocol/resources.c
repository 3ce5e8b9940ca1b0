/* Reads the "NODES,CPUS,GPUS,MB" text. */
#include "protocol/resources.h"

#include <stdlib.h>

struct cryo_resources cryo_resources_parse(const char *text)
{
    uint32_t numbers[4] = {0};

    for (size_t i = 0; i < CRYO_COUNT(numbers); i++) {
        char *end = NULL;
        const unsigned long long number = strtoull(text, &end, 10);

        numbers[i] = number <= INT32_MAX ? (uint32_t)number : 0;
        text = end + (*end == ',');
    }
    return (struct cryo_resources){numbers[0], numbers[1], numbers[2], numbers[3]};
}
