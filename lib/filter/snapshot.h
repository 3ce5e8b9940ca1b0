/* The snapshot: a cluster stored as JSON, so that the filter works as soon as slurmctld starts. */
#ifndef CRYO_FILTER_SNAPSHOT_H
#define CRYO_FILTER_SNAPSHOT_H

#include "filter/cluster.h"
#include "util/text.h"

/* Equal clusters give equal text. The caller frees it. NULL on failure. */
char *cryo_snapshot_write(const struct cryo_cluster *cluster);

/* Returns a finished cluster, or NULL. */
struct cryo_cluster *cryo_snapshot_read(const char *text, size_t length, struct cryo_error *error);

#endif
