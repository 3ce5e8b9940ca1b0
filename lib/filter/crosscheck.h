/* Finds partition names in cryo.json that the cluster lacks, which would silently do nothing. */
#ifndef CRYO_FILTER_CROSSCHECK_H
#define CRYO_FILTER_CROSSCHECK_H

#include "config/settings.h"
#include "filter/cluster.h"

/* Calls warn with one printable line for each partition that the cluster lacks. */
void cryo_crosscheck(const struct cryo_settings *settings, const struct cryo_cluster *cluster,
                     void (*warn)(const char *text, void *context), void *context);

#endif
