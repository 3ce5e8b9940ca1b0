#include "placement/identity.h"

#include <errno.h>
#include <unistd.h>

#include "util/text.h"
#include "util/units.h"

static const struct cryo_machine_gpu *by_uuid(const struct cryo_machine *machine, const char *token)
{
    for (uint32_t i = 0; strlen(token) > strlen("GPU-") && i < machine->gpu_count; i++)
        if (cryo_after(machine->gpus[i].uuid, token))
            return &machine->gpus[i];
    return NULL;
}

static const struct cryo_machine_gpu *by_index(const struct cryo_machine *machine, uint32_t index,
                                               const struct cryo_set *forbidden)
{
    for (const struct cryo_machine_gpu *gpu = machine->gpus;
         gpu < machine->gpus + machine->gpu_count; gpu++) {
        if (gpu->minor < 0 && cryo_set_count(forbidden) > 0)
            return NULL;
        if (!cryo_set_has(forbidden, (unsigned)gpu->minor) && index-- == 0)
            return gpu;
    }
    return NULL;
}

bool cryo_identify_gpus(const struct cryo_machine *machine, const char *list,
                        const struct cryo_set *forbidden, bool is_in_pci_order,
                        struct cryo_given_gpus *given)
{
    given->count = 0;
    for (const char *at = list + strspn(list, ","); *at; at += strspn(at, ",")) {
        const size_t length = strcspn(at, ",");
        uint32_t index = 0;

        if (given->count == CRYO_MAX_GPUS || length >= CRYO_UUID_SIZE) {
            given->count = 0;
            return false;
        }

        struct cryo_given_gpu *entry = &given->at[given->count++];
        *entry = (struct cryo_given_gpu){0};
        memcpy(entry->token, at, length);
        if (!cryo_parse_count(entry->token, &index))
            entry->gpu = by_uuid(machine, entry->token);
        else if (is_in_pci_order)
            entry->gpu = by_index(machine, index, forbidden);
        at += length;
    }
    return true;
}

struct cryo_set cryo_forbidden_gpus(const struct cryo_machine *machine)
{
    struct cryo_set forbidden = {0};

    for (uint32_t i = 0; i < machine->gpu_count; i++) {
        const unsigned minor = machine->gpus[i].minor < 0 ? i : (unsigned)machine->gpus[i].minor;
        char path[64] = "/dev/nvidia";

        cryo_append(path, sizeof path, "%s", cryo_show_count(minor).text);
        if (access(path, R_OK) != 0 && errno != ENOENT)
            cryo_set_add(&forbidden, minor);
    }
    return forbidden;
}
