/* Decides whether a job or step is cryo-EM, and which application it runs. Nodes use it too. */
#ifndef CRYO_FILTER_IDENTIFY_H
#define CRYO_FILTER_IDENTIFY_H

#include "apps/scan.h"
#include "config/settings.h"

struct cryo_identity {
    const struct cryo_profile *profile; /* NULL if the job is not ours */
    const char *type;                   /* points into the options or scan_result; may be empty */
    const char *remark;                 /* why it is not ours, or anything odd; may be empty */
    struct cryo_scan_result scan_result;
};

/* Fails only if --cryo-app names no known application. */
int cryo_identify(const struct cryo_settings *settings, const struct cryo_rules *rules,
                  bool allow_opt_out, const struct cryo_options *options,
                  const struct cryo_scan_input *source, struct cryo_identity *identity,
                  struct cryo_error *error);

#endif
