/* Loads NVML with dlopen, polls each GPU, and averages its use between readings. */
#include "views.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "nvml_abi.h"
#include "util/text.h"

/* clang-format off */
#define EACH_CALL(DO) \
    DO(nvmlInit_v2) \
    DO(nvmlErrorString) \
    DO(nvmlDeviceGetCount_v2) \
    DO(nvmlDeviceGetHandleByIndex_v2) \
    DO(nvmlDeviceGetHandleByPciBusId_v2) \
    DO(nvmlDeviceGetPciInfo_v3) \
    DO(nvmlDeviceGetUUID) \
    DO(nvmlDeviceGetName) \
    DO(nvmlDeviceGetMinorNumber) \
    DO(nvmlDeviceGetMemoryInfo) \
    DO(nvmlDeviceGetUtilizationRates) \
    DO(nvmlDeviceGetComputeRunningProcesses_v2) \
    DO(nvmlDeviceGetProcessUtilization)
/* clang-format on */
#define MEMBER(name) __typeof__(name) *(name);
#define ENTRY(name) {#name, &nvml.name},

enum {
    MAX_SAMPLES = 1024,
    SPARE_ROOM = 4, /* some drivers write larger entries than their header says */
};

/* What is kept of a GPU between polls. */
struct gpu_history {
    char address[32]; /* in NVML's spelling; empty until the GPU has answered once */
    unsigned polls;
    double percent_sum;
    unsigned long long seen_until;
    struct cryo_gpu_process sums[CRYO_MAX_GPU_PROCESSES];
};

static struct {
    EACH_CALL(MEMBER)
} nvml;
static bool is_ready;
static struct cryo_gpu_reading reading;
static struct gpu_history histories[CRYO_MAX_GPUS];

static int load(const char *library, struct cryo_error *error)
{
    const struct {
        const char *name;
        void *slot;
    } entries[] = {EACH_CALL(ENTRY)};
    void *handle = dlopen(*library ? library : "libnvidia-ml.so.1", RTLD_NOW);

    if (!handle)
        return cryo_fail(error, "NVML cannot be loaded: %s", dlerror());
    for (size_t i = 0; i < CRYO_COUNT(entries); i++) {
        const void *symbol = dlsym(handle, entries[i].name);

        if (!symbol)
            return cryo_fail(error, "NVML is too old: it lacks %s", entries[i].name);
        memcpy(entries[i].slot, &symbol, sizeof symbol);
    }

    nvmlReturn_t result = nvml.nvmlInit_v2();
    if (result == NVML_SUCCESS)
        result = nvml.nvmlDeviceGetCount_v2(&reading.count);
    reading.count = result == NVML_SUCCESS ? CRYO_MIN(reading.count, CRYO_MAX_GPUS) : 0;
    return result == NVML_SUCCESS
               ? 0
               : cryo_fail(error, "NVML cannot start: %s", nvml.nvmlErrorString(result));
}

static bool check(struct cryo_gpu *gpu, const char *what, nvmlReturn_t result)
{
    gpu->is_lost |= result == NVML_ERROR_GPU_IS_LOST;
    if (result != NVML_SUCCESS && !gpu->problem[0])
        cryo_append(gpu->problem, sizeof gpu->problem, "NVML cannot read %s: %s", what,
                    nvml.nvmlErrorString(result));
    return result == NVML_SUCCESS;
}

/* Once known, a GPU is opened by its address: a lookup by UUID fails if any other GPU is lost. */
static bool open_gpu(struct cryo_gpu *gpu, struct gpu_history *history, nvmlDevice_t *device)
{
    nvmlPciInfo_t pci = {0};
    unsigned minor = 0;

    if (history->address[0])
        return check(gpu, "the GPU",
                     nvml.nvmlDeviceGetHandleByPciBusId_v2(history->address, device));
    if (!check(gpu, "the GPU", nvml.nvmlDeviceGetHandleByIndex_v2(gpu->index, device)) ||
        !check(gpu, "its address", nvml.nvmlDeviceGetPciInfo_v3(*device, &pci)))
        return false;
    snprintf(history->address, sizeof history->address, "%.31s", pci.busId);
    cryo_append(gpu->pci, sizeof gpu->pci, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    if (nvml.nvmlDeviceGetUUID(*device, gpu->uuid, sizeof gpu->uuid) != NVML_SUCCESS)
        gpu->uuid[0] = '\0';
    if (nvml.nvmlDeviceGetName(*device, gpu->name, sizeof gpu->name) != NVML_SUCCESS)
        gpu->name[0] = '\0';
    if (nvml.nvmlDeviceGetMinorNumber(*device, &minor) == NVML_SUCCESS)
        cryo_append(gpu->device, sizeof gpu->device, "/dev/nvidia%u", minor);
    return true;
}

static void list_processes(struct cryo_gpu *gpu, nvmlDevice_t device)
{
    static nvmlProcessInfo_v2_t found[CRYO_MAX_GPU_PROCESSES * SPARE_ROOM];
    unsigned count = CRYO_MAX_GPU_PROCESSES;

    gpu->has_processes = check(gpu, "its processes",
                               nvml.nvmlDeviceGetComputeRunningProcesses_v2(device, &count, found));
    gpu->process_count = gpu->has_processes ? CRYO_MIN(count, CRYO_MAX_GPU_PROCESSES) : 0;
    for (uint32_t i = 0; i < gpu->process_count; i++)
        gpu->processes[i] = (struct cryo_gpu_process){
            .pid = (pid_t)CRYO_MIN(found[i].pid, INT_MAX),
            .memory_mb = found[i].usedGpuMemory == ULLONG_MAX ? 0 : found[i].usedGpuMemory >> 20};
}

/* The process's entry in sums, or a free entry, or NULL. */
static struct cryo_gpu_process *sum_for(struct gpu_history *history, pid_t pid)
{
    for (size_t i = 0; i < CRYO_COUNT(history->sums); i++)
        if (history->sums[i].pid == pid || history->sums[i].pid == 0)
            return &history->sums[i];
    return NULL;
}

/* Where this fails, each process shows no use, and a shared GPU that is busy counts as unknown. */
static void add_process_use(const struct cryo_gpu *gpu, struct gpu_history *history,
                            nvmlDevice_t device)
{
    static nvmlProcessUtilizationSample_t samples[MAX_SAMPLES * SPARE_ROOM];
    unsigned count = MAX_SAMPLES;

    if (gpu->process_count == 0 ||
        nvml.nvmlDeviceGetProcessUtilization(device, samples, &count, history->seen_until) !=
            NVML_SUCCESS)
        return;
    for (uint32_t i = 0; i < gpu->process_count; i++) {
        struct cryo_gpu_process *sum = sum_for(history, gpu->processes[i].pid);
        unsigned peak = 0;

        for (unsigned j = 0; j < count && j < MAX_SAMPLES; j++) {
            if ((pid_t)samples[j].pid == gpu->processes[i].pid)
                peak = CRYO_MAX(peak, CRYO_MIN(samples[j].smUtil, 100));
            history->seen_until = CRYO_MAX(history->seen_until, samples[j].timeStamp);
        }
        if (sum)
            *sum = (struct cryo_gpu_process){.pid = gpu->processes[i].pid,
                                             .percent = sum->percent + peak};
    }
}

static void poll_gpu(struct cryo_gpu *gpu, struct gpu_history *history)
{
    nvmlDevice_t device = {0};
    nvmlUtilization_t use = {0};
    nvmlMemory_t memory = {0};

    gpu->problem[0] = '\0';
    gpu->is_lost = gpu->has_percent = gpu->has_processes = false;
    gpu->process_count = 0;
    if (!open_gpu(gpu, history, &device))
        return;
    gpu->has_percent = check(gpu, "its use", nvml.nvmlDeviceGetUtilizationRates(device, &use));
    history->polls += gpu->has_percent;
    history->percent_sum += gpu->has_percent ? CRYO_MIN(use.gpu, 100) : 0;
    if (nvml.nvmlDeviceGetMemoryInfo(device, &memory) == NVML_SUCCESS) {
        gpu->memory_mb = memory.total >> 20;
        gpu->used_mb = memory.used >> 20;
    }
    list_processes(gpu, device);
    add_process_use(gpu, history, device);
}

void cryo_nvml_poll(const char *library)
{
    struct cryo_error error = {""};

    is_ready = is_ready || load(library, &error) == 0;
    cryo_copy(reading.problem, sizeof reading.problem, error.text);
    for (uint32_t i = 0; i < reading.count; i++) {
        reading.gpus[i].index = i;
        poll_gpu(&reading.gpus[i], &histories[i]);
    }
}

const struct cryo_gpu_reading *cryo_nvml_reading(void)
{
    for (uint32_t i = 0; i < reading.count; i++) {
        struct cryo_gpu *gpu = &reading.gpus[i];
        struct gpu_history *history = &histories[i];
        const double polls = CRYO_MAX(history->polls, 1);

        gpu->percent = history->percent_sum / polls;
        for (uint32_t j = 0; j < gpu->process_count; j++) {
            const struct cryo_gpu_process *sum = sum_for(history, gpu->processes[j].pid);

            gpu->processes[j].percent = sum ? sum->percent / polls : 0;
        }
        history->polls = 0;
        history->percent_sum = 0;
        memset(history->sums, 0, sizeof history->sums);
    }
    return &reading;
}
