/* The stack of expanded words. Its room is allocated once, so a word never moves. */
#include "apps/words.h"

#include <stdlib.h>

enum {
    TEXT_PER_WORD = 16
};

unsigned cryo_marks_in(const char *text, size_t length)
{
    unsigned marks = 0;

    for (size_t i = 0; i < length; i++)
        if (cryo_is_mark(text[i]))
            marks |= 1U << text[i];
    return marks;
}

unsigned cryo_argv_marks(struct cryo_argv args)
{
    unsigned marks = 0;

    for (size_t i = 0; i < args.count; i++)
        marks |= args.words[i].marks;
    return marks;
}

struct cryo_word cryo_word_basename(const struct cryo_word *word)
{
    const char *slash = memrchr(word->text, '/', word->length);

    if (!slash)
        return *word;
    const size_t length = word->length - (size_t)(slash + 1 - word->text);
    return (struct cryo_word){slash + 1, length,
                              word->marks ? cryo_marks_in(slash + 1, length) : 0};
}

size_t cryo_name_length(const char *text)
{
    const char *at = text;

    while ((*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') || *at == '_' ||
           (*at >= '0' && *at <= '9' && at > text))
        at++;
    return (size_t)(at - text);
}

bool cryo_listed(struct cryo_budget *budget, const char *list, const char *item, size_t length)
{
    while (list && *list) {
        const size_t listed = (size_t)(strchrnul(list, ' ') - list);

        cryo_spend(budget, CRYO_COST_STEP);
        if (listed == length && memcmp(list, item, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}

bool cryo_words_init(struct cryo_words *words, struct cryo_budget *budget, size_t text_room)
{
    *words = (struct cryo_words){
        .budget = budget, .word_room = text_room / TEXT_PER_WORD, .text_room = text_room};
    words->words = malloc(words->word_room * sizeof *words->words);
    words->text = malloc(text_room);
    return words->words && words->text;
}

void cryo_words_free(struct cryo_words *words)
{
    free(words->words);
    free(words->text);
}

struct cryo_words_level cryo_words_open(struct cryo_words *words)
{
    const struct cryo_words_level level = words->top;

    words->top.in_word = false;
    return level;
}

void cryo_words_close(struct cryo_words *words, struct cryo_words_level level)
{
    words->top = level;
}

void cryo_words_put(struct cryo_words *words, const char *text, size_t length)
{
    struct cryo_words_level *top = &words->top;

    if (top->used + length >= words->text_room || top->count == words->word_room)
        words->budget->exhausted = true;
    /* Each byte is copied now, and searched for marks when the word ends. */
    if (!cryo_spend(words->budget, CRYO_COST_STEP + 2 * length))
        return;
    if (!top->in_word)
        words->words[top->count++] = (struct cryo_word){.text = words->text + top->used};
    top->in_word = true;
    memcpy(words->text + top->used, text, length);
    top->used += length;
}

void cryo_words_put_marks(struct cryo_words *words, unsigned marks)
{
    for (char byte = 1; marks >> byte; byte++)
        if (marks & 1U << byte)
            cryo_words_put(words, &byte, 1);
}

void cryo_words_end(struct cryo_words *words)
{
    struct cryo_words_level *top = &words->top;

    if (!top->in_word)
        return;
    struct cryo_word *word = &words->words[top->count - 1];
    cryo_spend(words->budget, CRYO_COST_STEP / 2);
    word->length = (size_t)(words->text + top->used - word->text);
    word->marks = cryo_marks_in(word->text, word->length);
    words->text[top->used++] = '\0';
    top->in_word = false;
}

struct cryo_word cryo_words_take(struct cryo_words *words)
{
    if (!words->top.in_word)
        return (struct cryo_word){.text = ""};
    cryo_words_end(words);
    return words->words[--words->top.count];
}

struct cryo_word cryo_words_join(struct cryo_words *words, struct cryo_argv args, char after)
{
    for (size_t i = 0; i < args.count; i++) {
        cryo_words_put(words, args.words[i].text, args.words[i].length);
        cryo_words_put(words, &after, 1);
    }
    return cryo_words_take(words);
}
