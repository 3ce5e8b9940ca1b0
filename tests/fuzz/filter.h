/* Targets whose input goes on through the whole of the filter's rules. */
#ifndef CRYO_TESTS_FUZZ_FILTER_H
#define CRYO_TESTS_FUZZ_FILTER_H

#include "filter/decide.h"

void fuzz_script(char *text, size_t length);

/* Each line is the TRES string of one scope, or a constraint. */
void fuzz_tres(char *text, size_t length);

/* Each line is the value of one option, in the table's order; those after are variables. */
void fuzz_options(char *text, size_t length);

void fuzz_filter_with_settings(const struct cryo_settings *settings);
void fuzz_filter_with_job(const struct cryo_submission *job);
void fuzz_filter_with_cluster(const struct cryo_cluster *cluster); /* which may be NULL */

#endif
