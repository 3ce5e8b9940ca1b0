/* A GPU reading to and from JSON, and matching its GPUs against lists. */
#include "gpu/reading.h"

#include "util/text.h"
#include "util/units.h"

#define GPU(key, member, kind) CRYO_FIELD(key, cryo_gpu, member, kind)
#define PROCESS(key, member, kind) CRYO_FIELD(key, cryo_gpu_process, member, kind)

static const struct cryo_field READING_FIELDS[] = {
    CRYO_FIELD("problem", cryo_gpu_reading, problem, TEXT), {0}};
static const struct cryo_field PROCESS_FIELDS[] = {PROCESS("pid", pid, COUNT),
                                                   PROCESS("memory_mb", memory_mb, TOTAL),
                                                   PROCESS("percent", percent, NUMBER),
                                                   {0}};
static const struct cryo_field GPU_FIELDS[] = {
    GPU("index", index, COUNT),     GPU("pci", pci, TEXT),
    GPU("uuid", uuid, TEXT),        GPU("name", name, TEXT),
    GPU("device", device, TEXT),    GPU("is_lost", is_lost, FLAG),
    GPU("problem", problem, TEXT),  GPU("memory_mb", memory_mb, TOTAL),
    GPU("used_mb", used_mb, TOTAL), {0},
};

static json_t *write_gpu(const struct cryo_gpu *gpu)
{
    json_t *object = cryo_fields_write(GPU_FIELDS, gpu);
    json_t *processes = gpu->has_processes ? json_array() : json_null();

    for (uint32_t i = 0; gpu->has_processes && i < gpu->process_count; i++)
        json_array_append_new(processes, cryo_fields_write(PROCESS_FIELDS, &gpu->processes[i]));
    json_object_set_new(object, "index", json_integer(gpu->index));
    json_object_set_new(object, "percent",
                        gpu->has_percent ? cryo_json_rounded(gpu->percent) : json_null());
    json_object_set_new(object, "processes", processes);
    return object;
}

json_t *cryo_gpu_reading_write(const struct cryo_gpu_reading *reading)
{
    json_t *object = cryo_fields_write(READING_FIELDS, reading);
    json_t *gpus = json_array();

    for (uint32_t i = 0; i < reading->count; i++)
        json_array_append_new(gpus, write_gpu(&reading->gpus[i]));
    json_object_set_new(object, "gpus", gpus);
    return object;
}

static bool read_gpu(const json_t *object, struct cryo_gpu *gpu)
{
    const json_t *processes = json_object_get(object, "processes");
    const json_t *percent = json_object_get(object, "percent");
    bool is_valid = json_is_object(object) && json_array_size(processes) <= CRYO_MAX_GPU_PROCESSES;

    *gpu = (struct cryo_gpu){.has_processes = json_is_array(processes),
                             .has_percent = json_is_number(percent),
                             .percent = json_number_value(percent)};
    for (; is_valid && gpu->process_count < json_array_size(processes); gpu->process_count++)
        is_valid = !cryo_fields_read(PROCESS_FIELDS, json_array_get(processes, gpu->process_count),
                                     &gpu->processes[gpu->process_count]);
    return is_valid && !cryo_fields_read(GPU_FIELDS, object, gpu);
}

bool cryo_gpu_reading_parse(const char *line, struct cryo_gpu_reading *reading)
{
    json_t *root = json_loads(line, 0, NULL);
    const json_t *gpus = json_object_get(root, "gpus");

    reading->problem[0] = '\0';
    bool is_valid = json_is_array(gpus) && json_array_size(gpus) <= CRYO_MAX_GPUS &&
                    !cryo_fields_read(READING_FIELDS, root, reading);
    for (reading->count = 0; is_valid && reading->count < json_array_size(gpus); reading->count++)
        is_valid = read_gpu(json_array_get(gpus, reading->count), &reading->gpus[reading->count]);
    json_decref(root);
    if (!is_valid)
        reading->count = 0;
    return is_valid;
}

bool cryo_gpu_is_listed(const char *list, const struct cryo_gpu *gpu)
{
    const struct cryo_shown index = cryo_show_count(gpu->index);

    for (const char *at = list; *at; at += strspn(at, ",")) {
        const size_t length = strcspn(at, ",");

        if (length > strlen("GPU-") && cryo_after(at, "GPU-") &&
            strncmp(at, gpu->uuid, length) == 0)
            return true;
        at += length;
    }
    return cryo_list_has(list, ',', index.text, strlen(index.text)) ||
           (gpu->pci[0] && cryo_list_has(list, ',', gpu->pci, strlen(gpu->pci)));
}

uint32_t cryo_gpu_list_length(const char *list)
{
    uint32_t count = 0;

    for (list += strspn(list, ","); *list; list += strspn(list, ","), count++)
        list += strcspn(list, ",");
    return count;
}

struct cryo_gpu_label cryo_gpu_label(const struct cryo_gpu *gpu)
{
    struct cryo_gpu_label label = {""};

    cryo_append(label.text, sizeof label.text, "GPU %s",
                gpu->pci[0] ? gpu->pci : cryo_show_count(gpu->index).text);
    if (gpu->uuid[0])
        cryo_append(label.text, sizeof label.text, " (%s%s%s)", gpu->name, gpu->name[0] ? ", " : "",
                    gpu->uuid);
    return label;
}
