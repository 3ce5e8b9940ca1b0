#include "scontrol_parse.h"

#include <stdlib.h>

#include "util/text.h"

struct cryo_words cryo_words_cut(char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == ' ' || text[i] == '\n')
            text[i] = '\0';
    return (struct cryo_words){text, text + length};
}

char *cryo_value_of(struct cryo_words record, const char *key)
{
    for (char *word = record.start; word < record.end; word += strlen(word) + 1) {
        char *value = cryo_after(word, key) ? word + strlen(key) : NULL;

        while (value && value < record.end && !*value)
            value++;
        if (!value || value == record.end || *value != '=')
            continue;
        value += value[1] || value + 2 >= record.end || value[-1] ? 1 : 2;
        return cryo_is_word_of("(null) ALL N/A NONE UNLIMITED", value) ? NULL : value;
    }
    return NULL;
}

uint64_t cryo_number_of(struct cryo_words record, const char *key)
{
    const char *value = cryo_value_of(record, key);

    return value ? strtoull(value, NULL, 10) : 0;
}

bool cryo_says(struct cryo_words record, const char *key, const char *value)
{
    return cryo_equal(cryo_value_of(record, key), value);
}
