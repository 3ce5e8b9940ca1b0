/* The stack of expanded words. It is never reallocated, so pointers into it stay valid. */
#include "apps/words.h"

#include "util/text.h"

struct cryo_word cryo_word_of(const char *text, size_t length)
{
    struct cryo_word word = {text, length, 0};

    for (size_t i = 0; i < length; i++)
        if (cryo_is_mark(text[i]))
            word.marks |= 1U << text[i];
    return word;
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

    return slash ? cryo_word_of(slash + 1, word->length - (size_t)(slash + 1 - word->text)) : *word;
}

size_t cryo_name_length(const char *text)
{
    const char *at = text;

    while ((*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') || *at == '_' ||
           (*at >= '0' && *at <= '9' && at > text))
        at++;
    return (size_t)(at - text);
}

bool cryo_word_in(struct cryo_budget *budget, const char *list, const char *word, size_t length)
{
    const bool is_found = cryo_list_has(list, ' ', word, length);

    /* On average, a search that succeeds reads half of the list. */
    cryo_spend(budget, list ? CRYO_COST_PEEK + strlen(list) / (is_found ? 2 : 1) : 0);
    return is_found;
}

struct cryo_words_level cryo_words_open(struct cryo_word_stack *words)
{
    const struct cryo_words_level level = words->top;

    words->top.in_word = false;
    return level;
}

void cryo_words_close(struct cryo_word_stack *words, struct cryo_words_level level)
{
    words->top = level;
}

void cryo_words_put(struct cryo_word_stack *words, const char *text, size_t length)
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

void cryo_words_put_marks(struct cryo_word_stack *words, unsigned marks)
{
    for (char byte = 1; marks >> byte; byte++)
        if (marks & 1U << byte)
            cryo_words_put(words, &byte, 1);
}

void cryo_words_end(struct cryo_word_stack *words)
{
    struct cryo_words_level *top = &words->top;

    if (!top->in_word)
        return;
    struct cryo_word *word = &words->words[top->count - 1];
    cryo_spend(words->budget, CRYO_COST_STEP / 2);
    *word = cryo_word_of(word->text, (size_t)(words->text + top->used - word->text));
    words->text[top->used++] = '\0';
    top->in_word = false;
}

struct cryo_word cryo_words_take(struct cryo_word_stack *words)
{
    if (!words->top.in_word)
        return (struct cryo_word){.text = ""};
    cryo_words_end(words);
    return words->words[--words->top.count];
}

struct cryo_word cryo_words_join(struct cryo_word_stack *words, struct cryo_argv args, char after)
{
    for (size_t i = 0; i < args.count; i++) {
        cryo_words_put(words, args.words[i].text, args.words[i].length);
        cryo_words_put(words, &after, 1);
    }
    return cryo_words_take(words);
}
