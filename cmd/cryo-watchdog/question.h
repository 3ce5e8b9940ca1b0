/* Asks the filter for its settings, as the job's user, for a step whose job does not carry them. */
#ifndef CRYO_WATCHDOG_QUESTION_H
#define CRYO_WATCHDOG_QUESTION_H

/* If slurmstepd started this process for that, sends it the answer and exits. */
void cryo_question_put_if_asked(void);

#endif
