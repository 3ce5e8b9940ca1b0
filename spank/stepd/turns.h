/* The file on which a job's watchdogs take turns, with flock. It stays while any has it open. */
#ifndef CRYO_SPANK_TURNS_H
#define CRYO_SPANK_TURNS_H

/* Returns a descriptor for a watchdog, or -1. */
int cryo_turns_join(const char *path);

void cryo_turns_remove_if_unused(const char *path);

#endif
