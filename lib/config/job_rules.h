/* The one place where a job's --cryo-* options override the site's rules. */
#ifndef CRYO_CONFIG_JOB_RULES_H
#define CRYO_CONFIG_JOB_RULES_H

#include "config/settings.h"

/* The result points into the same settings as site. Audit mode is left to the caller. */
struct cryo_rules cryo_job_rules(const struct cryo_rules *site, const struct cryo_options *job);

#endif
