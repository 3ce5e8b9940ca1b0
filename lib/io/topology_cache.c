/* The file has two lines: "KEY EXPIRY", where an expiry of 0 means never, and then the machine. */
#include "io/topology_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/await.h"
#include "io/file.h"
#include "io/nvidia_driver.h"

enum {
    MAX_CACHE_BYTES = 1 << 20,
    INCOMPLETE_EXPIRY_S = 600,
};

static uint64_t hash_content(uint64_t hash, const char *path)
{
    char text[1024] = "";

    (void)cryo_file_peek(AT_FDCWD, path, text, sizeof text);
    return cryo_hash(hash, text, strlen(text) + 1);
}

static uint64_t hash_ctime(uint64_t hash, const char *beside, const char *name)
{
    char path[PATH_MAX] = "";
    struct stat status = {0};

    cryo_path_beside(path, sizeof path, beside, name);
    (void)stat(path, &status);
    return cryo_hash(hash, &status.st_ctim, sizeof status.st_ctim);
}

struct cryo_topology_cache_key cryo_topology_cache_key(const char *slurm_conf)
{
    struct cryo_topology_cache_key key = {""};
    uint64_t hash = hash_content(CRYO_HASH_START, "/proc/sys/kernel/random/boot_id");
    DIR *gpus = opendir(CRYO_DRIVER_GPUS);

    hash = hash_content(hash, "/sys/devices/system/cpu/online");
    for (const struct dirent *entry = NULL; gpus && (entry = readdir(gpus));)
        hash = cryo_hash(hash, entry->d_name, strlen(entry->d_name));
    if (gpus)
        closedir(gpus);
    if (slurm_conf)
        hash = hash_ctime(hash_ctime(hash, slurm_conf, cryo_basename(slurm_conf)), slurm_conf,
                          "gres.conf");
    cryo_append(key.text, sizeof key.text, CRYO_VERSION "-%016" PRIx64 " ", hash);
    return key;
}

void cryo_topology_cache_save(const char *path, const struct cryo_topology_cache_key *key,
                              const char *line, bool is_complete)
{
    char *text = NULL;
    const int length =
        asprintf(&text, "%s%" PRIu64 "\n%s\n", key->text,
                 is_complete ? 0 : (uint64_t)cryo_now_s() + INCOMPLETE_EXPIRY_S, line);

    if (length < 0)
        return;
    (void)cryo_file_replace(path, text, (size_t)length, 0644);
    free(text);
}

bool cryo_topology_cache_load(const char *path, const struct cryo_topology_cache_key *key,
                              struct cryo_machine *machine)
{
    char *text = cryo_file_read(path, O_NOFOLLOW, MAX_CACHE_BYTES, NULL);
    const char *expiry = text ? cryo_after(text, key->text) : NULL;
    char *line = NULL;
    const uint64_t expiry_s = expiry ? strtoull(expiry, &line, 10) : 0;
    const bool is_valid = line && (expiry_s == 0 || cryo_now_s() < (double)expiry_s) &&
                          cryo_machine_parse(line, machine);

    free(text);
    return is_valid;
}
