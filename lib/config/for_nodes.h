/*
 * The controller's mode and watchdog settings, as a node learns them: a cryo.json with only those
 * keys. A batch job of ours carries it. For any other job the node asks, by a trial submission.
 */
#ifndef CRYO_CONFIG_FOR_NODES_H
#define CRYO_CONFIG_FOR_NODES_H

#include "config/settings.h"

enum {
    CRYO_FOR_NODES_SIZE = 8192 /* with its terminator */
};

/* For every partition. Returns false if it does not fit, or when out of memory. */
bool cryo_for_nodes_write(const struct cryo_settings *settings, char text[CRYO_FOR_NODES_SIZE]);

/* The same, for one user in one partition. It also says whether their jobs are exempt. */
bool cryo_for_nodes_answer(const struct cryo_settings *settings, const char *partition, uid_t uid,
                           char text[CRYO_FOR_NODES_SIZE]);

/*
 * The node's rules for a partition, within what the controller allows. They point into both
 * settings. controller is NULL where there is no filter; since a user can forge it, nothing is
 * taken from it that root acts on.
 */
struct cryo_rules cryo_for_nodes_apply(const struct cryo_settings *node,
                                       const struct cryo_settings *controller,
                                       const char *partition);

#endif
