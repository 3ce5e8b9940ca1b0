/* The checks of `cryoctl doctor`. Each adds findings, and one that finds nothing has passed. */
#ifndef CRYO_CRYOCTL_CHECKS_H
#define CRYO_CRYOCTL_CHECKS_H

#include "config/settings.h"
#include "setup.h"

enum cryo_level {
    CRYO_LEVEL_OK,
    CRYO_LEVEL_SKIPPED,
    CRYO_LEVEL_WARNING, /* it works, but something is lost */
    CRYO_LEVEL_FAULT,
};

struct cryo_checkup {
    struct cryo_setup setup;
    const char *check; /* the one that is running */
    json_t *scan_result;

    /* Left by earlier checks for later ones. */
    char settings_path[PATH_MAX];   /* from plugstack.conf's config=, or empty */
    struct cryo_settings *settings; /* never NULL after the settings check */
    bool has_broken_settings;
    struct cryo_settings *controller; /* its modes, if they are not from a file that is here */
};

/* The text is what was found and then, after a newline, the fix. */
void cryo_find(struct cryo_checkup *checkup, enum cryo_level level, const char *format, ...)
    CRYO_PRINTF(3, 4);

/* check_plugins.c */
void cryo_check_filter(struct cryo_checkup *checkup);
void cryo_check_order(struct cryo_checkup *checkup);
void cryo_check_spank(struct cryo_checkup *checkup);
void cryo_check_settings(struct cryo_checkup *checkup);
void cryo_check_controller(struct cryo_checkup *checkup);

/* check_cluster.c */
void cryo_check_select(struct cryo_checkup *checkup);
void cryo_check_confinement(struct cryo_checkup *checkup);
void cryo_check_gpu_types(struct cryo_checkup *checkup);
void cryo_check_routing(struct cryo_checkup *checkup);

/* check_cores.c */
void cryo_check_cores(struct cryo_checkup *checkup);

/* check_node.c */
void cryo_check_state(struct cryo_checkup *checkup);
void cryo_check_cache(struct cryo_checkup *checkup);
void cryo_check_ptrace(struct cryo_checkup *checkup);
void cryo_check_nvml(struct cryo_checkup *checkup);

#endif
