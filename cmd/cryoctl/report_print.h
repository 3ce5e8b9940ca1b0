/* One job's report on one screen. */
#ifndef CRYO_CRYOCTL_REPORT_PRINT_H
#define CRYO_CRYOCTL_REPORT_PRINT_H

#include <jansson.h>

/* tips is an array of sentences. */
void cryo_sheet_print(const json_t *report, const json_t *tips);

#endif
