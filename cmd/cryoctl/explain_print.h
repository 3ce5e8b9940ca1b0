/* Printing a decision. */
#ifndef CRYO_CRYOCTL_EXPLAIN_PRINT_H
#define CRYO_CRYOCTL_EXPLAIN_PRINT_H

#include "filter/decide.h"

void cryo_show_table(const struct cryo_request *asked, const struct cryo_decision *decision);
void cryo_show_json(const struct cryo_request *asked, const struct cryo_decision *decision);

#endif
