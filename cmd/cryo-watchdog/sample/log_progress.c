/* Hashes each line without its dates and times, and compares it with recent lines. */
#include "log_progress.h"

#include <ctype.h>
#include <strings.h>

#include "util/text.h"

/* How much of text matches pattern, in which 9 stands for any digit; or 0. */
static size_t match_length(const char *text, const char *pattern)
{
    size_t i = 0;

    for (; pattern[i]; i++)
        if (pattern[i] == '9' ? !isdigit((unsigned char)text[i]) : text[i] != pattern[i])
            return 0;
    return i;
}

/* Seconds or milliseconds since 1970, from 2020 to 2033. */
static size_t epoch_length(const char *text)
{
    const size_t digits = text[0] == '1' && text[1] >= '6' ? strspn(text, "0123456789") : 0;

    return digits == 10 || digits == 13 ? digits : 0;
}

/* Only dates and times are left out. Any other number may be an iteration, and so progress. */
static size_t clock_length(const char *text, bool starts_number)
{
    size_t length = match_length(text, "99:99:99");

    if (!length && starts_number)
        length = epoch_length(text);
    if (!length)
        return match_length(text, "2999-99-99");

    if (text[length] == '.' || text[length] == ',')
        length += 1 + strspn(text + length + 1, "0123456789");
    return length;
}

static bool has_any(const char *text, const char *phrases)
{
    for (size_t length = 0; phrases && (length = strcspn(phrases, "\n")) > 0;) {
        for (const char *at = text; *at; at++)
            if (strncasecmp(at, phrases, length) == 0)
                return true;
        phrases += length + (phrases[length] != '\0');
    }
    return false;
}

/* srun --label puts a task's number before each of its lines. */
static bool is_ours(const char *text)
{
    return cryo_after(text + strspn(text, " 0123456789:"), "cryo: ");
}

/* Slurm writes "*** JOB 7 ON g1 CANCELLED AT ..." to the log just before it ends the job. */
static bool is_slurms(const char *text)
{
    return strstr(text, "error: *** JOB ") || strstr(text, "error: *** STEP ");
}

static bool is_noise(const struct cryo_log_progress *log_progress, struct cryo_partial_line *line)
{
    line->text[line->length] = '\0';
    return !line->text[strspn(line->text, " ")] || is_ours(line->text) || is_slurms(line->text) ||
           line->is_fragment || strcasestr(line->text, "heartbeat") ||
           has_any(line->text, log_progress->heartbeats);
}

static bool is_new(struct cryo_log_progress *log_progress, struct cryo_partial_line *line)
{
    /* The same progress bar counts as new under each new heading. */
    uint64_t hash =
        CRYO_HASH_START ^ line->tail_hash ^ (line->is_redrawn ? log_progress->heading : 0);
    const char *text = line->text;

    if (is_noise(log_progress, line))
        return false;
    while (*text) {
        const size_t skipped =
            clock_length(text, text == line->text || !isdigit((unsigned char)text[-1]));

        hash = skipped ? hash : cryo_hash_byte(hash, *text);
        text += skipped ? skipped : 1;
    }

    /* Two slots per bucket, or two repeating lines that collided would always look new. */
    uint64_t *slots = &log_progress->seen[(hash >> 32) % (CRYO_COUNT(log_progress->seen) / 2) * 2];
    if (slots[0] == hash || slots[1] == hash)
        return false;
    slots[1] = slots[0];
    slots[0] = hash;
    if (!line->is_redrawn)
        log_progress->heading = hash;
    cryo_copy(log_progress->last_line, sizeof log_progress->last_line,
              line->text + strspn(line->text, " "));
    cryo_make_printable(log_progress->last_line);
    log_progress->is_last_mixed = line->is_mixed;
    return true;
}

static bool has_words(const char *text)
{
    for (; *text; text++)
        if (isalnum((unsigned char)*text))
            return true;
    return false;
}

bool cryo_log_progress_feed(struct cryo_log_progress *log_progress, struct cryo_partial_line *line,
                            const char *bytes, size_t length)
{
    bool progress = false;

    if (memchr(bytes, '\0', length)) { /* data, not a log */
        *line = (struct cryo_partial_line){0};
        return true;
    }
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r') {
            progress |= is_new(log_progress, line);
            *line = (struct cryo_partial_line){.is_redrawn = bytes[i] == '\r'};
        } else if (line->length + 1 < sizeof line->text) {
            line->text[line->length++] = (char)(bytes[i] == '\t' ? ' ' : bytes[i]);
        } else {
            line->tail_hash = cryo_hash_byte(line->tail_hash + 1, bytes[i]);
        }
    }
    /*
     * A growing row of dots is progress before its line ends, even after a heartbeat cut it short.
     */
    if (length > 0)
        progress |=
            is_new(log_progress, line) || (!line->is_redrawn && !is_noise(log_progress, line) &&
                                           (!has_words(line->text) || line->length > length));
    return progress;
}
