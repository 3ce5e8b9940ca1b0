/* The program's second use: it fetches the filter's settings for a step whose job lacks them. */
#ifndef CRYO_WATCHDOG_ASK_FILTER_H
#define CRYO_WATCHDOG_ASK_FILTER_H

/* If slurmstepd started this process for that, sends it the answer and exits. */
void cryo_ask_filter_if_requested(void);

#endif
