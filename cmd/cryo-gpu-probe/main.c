/* cryo-gpu-probe: the only process that loads NVML or CUDA, so that a hang there stops no other. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/await.h"
#include "io/gpu_probe.h"
#include "util/units.h"
#include "views.h"

static const char HELP[] =
    "usage: cryo-gpu-probe [--all] [--library=PATH] [--deadline=DURATION]\n"
    "\n"
    "Prints, as JSON, what NVML and CUDA say of the GPUs in CUDA_VISIBLE_DEVICES.\n"
    "\n"
    "  --all                list every GPU that NVML shows\n"
    "  --library=PATH       load this NVML, not libnvidia-ml.so.1\n"
    "  --deadline=DURATION  give up on NVML, and on CUDA, after this long (10s)\n"
    "\n"
    "The status is 0 if NVML answered, 1 if it did not and 2 on an error.\n"
    "\n"
    "example: srun --gres=gpu:1 cryo-gpu-probe\n";

/* NVML's own figure covers at most the last second. */
static const double POLL_S = 1;

static bool print(json_t *value, size_t flags)
{
    const bool is_printed = json_dumpf(value, stdout, flags | JSON_REAL_PRECISION(12)) == 0;

    json_decref(value);
    return is_printed && putchar('\n') != EOF && fflush(stdout) == 0;
}

/* Each byte of input asks for a reading. */
static int serve(const char *library)
{
    for (bool has_gpus = true;;) {
        char request = 0;
        const bool is_asked = cryo_await(STDIN_FILENO, has_gpus ? POLL_S : INT32_MAX);

        if (is_asked && read(STDIN_FILENO, &request, 1) != 1)
            return 0;
        cryo_nvml_poll(library);
        if (!is_asked)
            continue;

        const struct cryo_gpu_reading *reading = cryo_nvml_reading();
        has_gpus = reading->count > 0;
        if (!print(cryo_gpu_reading_write(reading), JSON_COMPACT))
            return 2;
    }
}

static json_t *ask_cuda(const char *self, double deadline_s)
{
    struct cryo_child child = {0};
    struct cryo_error error = {"CUDA did not answer"};
    json_t *view = NULL;

    if (cryo_child_start(&child, (const char *const[]){self, "--cuda", NULL}, "", false, &error) ==
        0) {
        const char *line = cryo_child_line(&child, deadline_s);

        view = line ? json_loads(line, 0, NULL) : NULL;
        cryo_child_abandon(&child);
    }
    return view ? view : json_pack("{s:s}", "problem", error.text);
}

static int print_once(const char *library, double deadline_s, bool all)
{
    static struct cryo_gpu_reading reading;
    struct cryo_probe probe = {
        .program = "/proc/self/exe", .library = library, .deadline_s = deadline_s};
    const char *visible = all ? NULL : getenv("CUDA_VISIBLE_DEVICES");
    uint32_t kept = 0;

    (void)cryo_probe_read(&probe, deadline_s, &reading);
    cryo_probe_stop(&probe);
    for (uint32_t i = 0; i < reading.count; i++)
        if (!visible || cryo_gpu_is_listed(visible, &reading.gpus[i]))
            reading.gpus[kept++] = reading.gpus[i];
    reading.count = kept;

    json_t *result = cryo_gpu_reading_write(&reading);
    json_object_set_new(result, "cuda", ask_cuda(probe.program, deadline_s));
    return print(result, JSON_INDENT(2)) ? reading.problem[0] != '\0' : 2;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'},
        {"library", required_argument, NULL, 'l'},
        {"deadline", required_argument, NULL, 'd'},
        {"serve", no_argument, NULL, 's'},
        {"cuda", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    const char *library = "";
    double deadline_s = 10;
    bool all = false;
    bool serves = false;

    for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(HELP, stdout) == EOF ? 2 : 0;
        if (option == 'v')
            return puts("slurm-cryo " CRYO_VERSION) == EOF ? 2 : 0;
        if (option == 'c')
            return print(cryo_cuda_view(), JSON_COMPACT) ? 0 : 2;
        if (option == 'd' && !(cryo_parse_duration(optarg, &deadline_s) && deadline_s > 0)) {
            fputs("cryo-gpu-probe: --deadline takes " CRYO_DURATION_FORMS "\n", stderr);
            return 2;
        }
        if (option == '?')
            return 2;
        library = option == 'l' ? optarg : library;
        all |= option == 'a';
        serves |= option == 's';
    }
    if (optind < argc) {
        fputs(HELP, stderr);
        return 2;
    }
    return serves ? serve(library) : print_once(library, deadline_s, all);
}
