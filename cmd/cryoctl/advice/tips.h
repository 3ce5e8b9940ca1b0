/* Plain advice for one job. */
#ifndef CRYO_CRYOCTL_ADVICE_TIPS_H
#define CRYO_CRYOCTL_ADVICE_TIPS_H

#include "estimate.h"

/* An array of sentences. The caller drops the reference. */
json_t *cryo_tips_for(const struct cryo_summary *job);

#endif
