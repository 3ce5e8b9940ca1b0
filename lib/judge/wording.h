/* The words for a verdict: how long, the evidence, the last real log line, and what to do. */
#ifndef CRYO_JUDGE_WORDING_H
#define CRYO_JUDGE_WORDING_H

#include "judge/episode.h"

/* One line, without "cryo: ". */
struct cryo_line {
    char text[1800];
};

struct cryo_line cryo_word_verdict(const struct cryo_judge_config *config,
                                   const struct cryo_judgement *judgement);
struct cryo_line cryo_word_over(const struct cryo_episode *episode,
                                const struct cryo_judgement *judgement);

/* If message quotes a log line, fills in line with one that points to `where` instead. */
bool cryo_word_without_quote(const char *message, const char *where, struct cryo_line *line);

#endif
