/* Finds the job's cgroup directories, and parses their CPU, memory and freezer files. */
#include "cgroup.h"

#include <fcntl.h>

#include "io/file.h"
#include "io/proc.h"
#include "util/text.h"
#include "util/units.h"

#define UNIFIED "0::"
#define FREEZER ":freezer:"
#define MEMORY ":memory:"

struct text {
    char text[4096];
};

static struct text path_in(const char *lines, const char *marker)
{
    const char *start = strstr(lines, marker);
    struct text path = {""};

    if (start) {
        start += strlen(marker);
        cryo_copy(path.text, CRYO_MIN(sizeof path.text, strcspn(start, "\n") + 1), start);
    }
    return path;
}

/* The content starts with an added newline, so that every key in it follows one. */
static struct text read_file(const char *root, const char *controller, const char *group,
                             const char *name)
{
    char path[PATH_MAX] = "";
    struct text content = {"\n"};

    cryo_append(path, sizeof path, "%s%s%s/%s", root, controller, group, name);
    if (!*group || cryo_file_peek(AT_FDCWD, path, content.text + 1, sizeof content.text - 1) <= 0)
        content.text[0] = '\0';
    return content;
}

static struct text read_memory_file(const struct cryo_cgroup *cgroup, const char *v1_name,
                                    const char *v2_name)
{
    return cgroup->memory[0] ? read_file(cgroup->root, "/memory", cgroup->memory, v1_name)
                             : read_file(cgroup->root, "", cgroup->unified, v2_name);
}

/* From Slurm 26.05 the directory may not be named job_ID. If it is, the id must be ours. */
static void find_job(const char *lines, const char *marker, uint32_t job_id, char *job, size_t size)
{
    struct text path = path_in(lines, marker);
    char *step = strstr(path.text, "/step_");

    *job = '\0';
    if (!step)
        return;
    *step = '\0';
    const char *id = cryo_after(cryo_basename(path.text), "job_");
    if (!id || strcmp(id, cryo_show_count(job_id).text) == 0)
        cryo_copy(job, size, path.text);
}

void cryo_cgroup_find(struct cryo_cgroup *cgroup, const char *lines, uint32_t job_id)
{
    find_job(lines, UNIFIED, job_id, cgroup->unified, sizeof cgroup->unified);
    find_job(lines, FREEZER, job_id, cgroup->freezer, sizeof cgroup->freezer);
    find_job(lines, MEMORY, job_id, cgroup->memory, sizeof cgroup->memory);
}

static bool is_in_a_step(const char *job, const char *path)
{
    const char *rest = *job ? cryo_after(path, job) : NULL;

    return rest && cryo_after(rest, "/step_") && strcmp(cryo_basename(rest), "slurm") != 0;
}

bool cryo_cgroup_holds(const struct cryo_cgroup *cgroup, const char *lines)
{
    return is_in_a_step(cgroup->unified, path_in(lines, UNIFIED).text) ||
           is_in_a_step(cgroup->freezer, path_in(lines, FREEZER).text);
}

bool cryo_is_frozen(const char *lines, const char *root)
{
    return strstr(read_file(root, "/freezer", path_in(lines, FREEZER).text, "freezer.state").text,
                  "FR") || /* FROZEN or FREEZING */
           strstr(read_file(root, "", path_in(lines, UNIFIED).text, "cgroup.events").text,
                  "frozen 1");
}

static uint64_t tasks_cpu_us(const struct cryo_cgroup *cgroup)
{
    char path[PATH_MAX] = "";
    uint64_t total = 0;

    cryo_append(path, sizeof path, "%s%s", cgroup->root, cgroup->unified);
    DIR *steps = opendir(path);
    for (const struct dirent *entry = NULL; steps && (entry = readdir(steps));)
        if (cryo_after(entry->d_name, "step_"))
            total += cryo_number_after(read_file(path, "/", entry->d_name, "user/cpu.stat").text,
                                       "usage_usec ");
    if (steps)
        closedir(steps);
    return total;
}

struct cryo_cgroup_usage cryo_cgroup_read(const struct cryo_cgroup *cgroup)
{
    const struct text pressure = read_file(cgroup->root, "", cgroup->unified, "memory.pressure");
    /* Version 1 counts an OOM kill only in the victim's own cgroup, which ends with its step. */
    const struct text events = read_file(cgroup->root, "", cgroup->unified, "memory.events");
    const struct text used = read_memory_file(cgroup, "memory.usage_in_bytes", "memory.current");
    const uint64_t limit =
        cryo_number_after(read_memory_file(cgroup, "memory.limit_in_bytes", "memory.max").text, "");

    return (struct cryo_cgroup_usage){
        .cpu_us = cgroup->unified[0] ? tasks_cpu_us(cgroup) : 0,
        .memory_wait_us = cryo_number_after(pressure.text, "total="),
        .has_memory_wait = pressure.text[0] != '\0',
        .memory_bytes = cryo_number_after(used.text, ""),
        .memory_limit_bytes = limit < UINT64_C(1) << 60 ? limit : 0,
        .oom_kills = cryo_number_after(events.text, "oom_kill "),
        .has_oom_kills = events.text[0] != '\0',
    };
}

struct cryo_cgroup_memory cryo_cgroup_memory(const struct cryo_cgroup *cgroup)
{
    const bool is_v1 = cgroup->memory[0] != '\0';
    const char *refaults =
        is_v1 ? "\ntotal_workingset_refault_file " : "\nworkingset_refault_file ";
    const struct text stat = read_memory_file(cgroup, "memory.stat", "memory.stat");
    const char *text = stat.text;

    /* An earlier job may have lost the page, so count no more refaults than this job lost pages. */
    const uint64_t dropped =
        strstr(text, "\npgsteal ") ? cryo_number_after(text, "\npgsteal ") : UINT64_MAX;
    return (struct cryo_cgroup_memory){
        .anonymous_bytes = cryo_number_after(text, is_v1 ? "\ntotal_rss " : "\nanon "),
        .file_bytes = cryo_number_after(text, is_v1 ? "\ntotal_cache " : "\nfile "),
        .shared_bytes = cryo_number_after(text, is_v1 ? "\ntotal_shmem " : "\nshmem "),
        .has_refaults = strstr(text, refaults) != NULL,
        .refaults = CRYO_MIN(cryo_number_after(text, refaults), dropped),
    };
}
