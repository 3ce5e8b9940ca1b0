/* Reads /proc/driver/nvidia, and each GPU's entries in /sys and /dev. */
#include "io/nvidia_driver.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/file.h"

void cryo_driver_list(struct cryo_machine *machine)
{
    DIR *list = opendir(CRYO_DRIVER_GPUS);
    for (const struct dirent *entry = NULL; list && (entry = readdir(list));) {
        struct cryo_set_text text = {""};
        char path[PATH_MAX] = "";
        struct cryo_set cpus;

        if (entry->d_name[0] == '.')
            continue;
        cryo_append(path, sizeof path, "/sys/bus/pci/devices/%s/local_cpulist", entry->d_name);
        (void)cryo_file_peek(AT_FDCWD, path, text.text, sizeof text.text);
        (void)cryo_set_parse(text.text, &cpus);

        const struct cryo_set near = cryo_machine_cores_of(machine, &cpus);
        (void)cryo_machine_add_gpu(machine, entry->d_name, &near);
    }
    if (list)
        closedir(list);
}

static const char *value_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);

    return at ? at + strlen(label) + strspn(at + strlen(label), " \t") : "";
}

void cryo_driver_identify(struct cryo_machine *machine)
{
    for (uint32_t i = 0; i < machine->gpu_count; i++) {
        struct cryo_machine_gpu *gpu = &machine->gpus[i];
        char path[PATH_MAX] = "";
        char text[2048] = "";

        cryo_append(path, sizeof path, CRYO_DRIVER_GPUS "/%s/information", gpu->pci);
        (void)cryo_file_peek(AT_FDCWD, path, text, sizeof text);

        const char *minor = value_after(text, "Device Minor:");
        const char *uuid = value_after(text, "GPU UUID:");
        const size_t length = strspn(uuid, "GPU-0123456789abcdef");
        if (*minor >= '0' && *minor <= '9')
            gpu->minor = (int)(strtoul(minor, NULL, 10) & 0xff);
        if (uuid[length] == '\n') /* a GPU that has not been started shows question marks */
            cryo_append(gpu->uuid, sizeof gpu->uuid, "%.*s", (int)length, uuid);
        if (cryo_after(value_after(text, "GPU Excluded:"), "Yes") ||
            cryo_after(value_after(text, "Blacklisted:"), "Yes"))
            memmove(gpu, gpu + 1, (--machine->gpu_count - i--) * sizeof *gpu);
    }
}

struct cryo_set cryo_forbidden_gpus(const struct cryo_machine *machine)
{
    struct cryo_set forbidden = {0};

    for (uint32_t i = 0; i < machine->gpu_count; i++) {
        char path[64] = "";

        cryo_append(path, sizeof path, "/dev/nvidia%u", cryo_gpu_device(machine, i));
        if (access(path, R_OK) != 0 && errno != ENOENT)
            cryo_set_add(&forbidden, cryo_gpu_device(machine, i));
    }
    return forbidden;
}
