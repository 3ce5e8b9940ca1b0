/* The words for a verdict: how long, the evidence, the last real log line, and what to do. */
#ifndef CRYO_WATCH_WORDING_H
#define CRYO_WATCH_WORDING_H

#include "watch/episode.h"

/* One line, without "cryo: ". */
struct cryo_line {
    char text[1800];
};

struct cryo_line cryo_word_verdict(const struct cryo_terms *terms,
                                   const struct cryo_judgement *judgement);
struct cryo_line cryo_word_over(const struct cryo_episode *episode,
                                const struct cryo_judgement *judgement);

#endif
