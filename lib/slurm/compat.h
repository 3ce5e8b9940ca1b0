/* Everything that differs between Slurm releases, and what the public headers leave out. */
#ifndef CRYO_SLURM_COMPAT_H
#define CRYO_SLURM_COMPAT_H

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/spank.h> /* the log functions */

#include "filter/gres.h"

#define CRYO_SLURM_SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

#if !CRYO_SLURM_SINCE(22, 5)
#error "slurm-cryo needs Slurm 22.05 or later"
#endif

/* slurmctld frees what is left in a descriptor, so it must come from slurmctld's allocator. */
void *slurm_xcalloc(size_t count, size_t size, bool clear, bool may_fail, const char *file,
                    int line, const char *function);
void slurm_xfree(void **item);

extern slurm_conf_t slurm_conf;

/* When a partition last changed. It is not in a public header, so the plugin works without it. */
extern time_t last_part_update __attribute__((weak));

struct job_record;

#if CRYO_SLURM_SINCE(23, 2)
#define CRYO_MODIFY_MESSAGE , char **message __attribute__((unused))
#define CRYO_HAS_JOB_SIZE_STR 1
#define CRYO_MAX_CPUS_PER_SOCKET(partition) ((partition)->max_cpus_per_socket)
#else
#define CRYO_MODIFY_MESSAGE
#define CRYO_HAS_JOB_SIZE_STR 0
#define CRYO_MAX_CPUS_PER_SOCKET(partition) INFINITE
#endif

#if CRYO_SLURM_SINCE(23, 11)
typedef hostlist_t *cryo_hostlist;
typedef list_t *cryo_list;
typedef list_itr_t *cryo_list_iterator;
#define CRYO_GPU_PREFIX "gres/gpu"
#else
typedef hostlist_t cryo_hostlist;
typedef List cryo_list;
typedef ListIterator cryo_list_iterator;
#define CRYO_GPU_PREFIX "gres:gpu"
#endif

#define CRYO_DIALECT ((struct cryo_dialect){CRYO_GPU_PREFIX, ':'})
#define CRYO_TASK_DIALECT                                                                          \
    ((struct cryo_dialect){CRYO_GPU_PREFIX, CRYO_SLURM_SINCE(24, 5) ? '=' : ':'})

/* Before 23.11, srun does not inherit -c. */
#define CRYO_STEPS_INHERIT_C CRYO_SLURM_SINCE(23, 11)
#define CRYO_STEP_CPUS_VARIABLE                                                                    \
    (CRYO_STEPS_INHERIT_C ? "SLURM_CPUS_PER_TASK" : "SRUN_CPUS_PER_TASK")

#if CRYO_SLURM_SINCE(26, 5)
#define cryo_free_conf slurm_free_conf
#else
#define cryo_free_conf slurm_free_ctl_conf
#endif

#ifdef CR_SOCKET
#define CRYO_SELECT_SOCKET CR_SOCKET
#define CRYO_SELECT_MEMORY CR_MEMORY
#define CRYO_SELECT_ONE_TASK_PER_CORE CR_ONE_TASK_PER_CORE
#else
#define CRYO_SELECT_SOCKET SELECT_SOCKET
#define CRYO_SELECT_MEMORY SELECT_MEMORY
#define CRYO_SELECT_ONE_TASK_PER_CORE SELECT_ONE_TASK_PER_CORE
#endif

/* Bits of AccountingStorageEnforce. */
#define CRYO_ENFORCE_ASSOCIATIONS 1U
#define CRYO_ENFORCE_LIMITS 2U

#if CRYO_SLURM_SINCE(23, 11)
#define CRYO_QOS_IS_RELATIVE QOS_FLAG_RELATIVE
#else
#define CRYO_QOS_IS_RELATIVE 0
#endif

static inline uint32_t cryo_allocated_cpus(const node_info_t *node)
{
#if CRYO_SLURM_SINCE(25, 5)
    return node->alloc_cpus;
#else
    uint16_t cpus = 0;

    slurm_get_select_nodeinfo(node->select_nodeinfo, SELECT_NODEDATA_SUBCNT, NODE_STATE_ALLOCATED,
                              &cpus);
    return cpus;
#endif
}

static inline uint64_t cryo_allocated_mem_mb(const node_info_t *node)
{
#if CRYO_SLURM_SINCE(25, 5)
    return node->alloc_memory;
#else
    uint64_t mb = 0;

    slurm_get_select_nodeinfo(node->select_nodeinfo, SELECT_NODEDATA_MEM_ALLOC,
                              NODE_STATE_ALLOCATED, &mb);
    return mb;
#endif
}

#endif
