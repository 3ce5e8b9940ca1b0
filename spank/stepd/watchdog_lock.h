/* The file on which a job's watchdogs take turns, with flock. It stays while any step uses it. */
#ifndef CRYO_SPANK_STEPD_WATCHDOG_LOCK_H
#define CRYO_SPANK_STEPD_WATCHDOG_LOCK_H

/*
 * Creates the file, and returns a descriptor that keeps it there, or -1. slurmstepd holds this
 * itself, since a watchdog that was killed may still have its files open when the step ends.
 */
int cryo_watchdog_lock_join(const char *path);

/* Closes that descriptor, and removes the file if no other step uses it. */
void cryo_watchdog_lock_leave(int reference, const char *path);

#endif
