/* The lines that the watchdog prints for a verdict, and for the end of an episode. */
#ifndef CRYO_JUDGE_MESSAGE_H
#define CRYO_JUDGE_MESSAGE_H

#include "judge/episode.h"

#define CRYO_MESSAGE_PREFIX "cryo: "

/* One line, with its prefix and no newline. */
struct cryo_message {
    char text[4096];
    size_t quote_start;  /* the bytes of text that quote the job's log, and so may be private */
    size_t quote_length; /* 0 if it quotes nothing */
};

struct cryo_message cryo_verdict_message(const struct cryo_judge_config *config,
                                         const struct cryo_judgement *judgement);
struct cryo_message cryo_recovery_message(const struct cryo_episode *episode,
                                          const struct cryo_judgement *judgement);

/* Adds the words that stand in for a private log line. `where` says where to read that line. */
void cryo_message_add_withheld(struct cryo_message *message, const char *where);

#endif
