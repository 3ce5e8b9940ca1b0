/* One job's use of GPUs, worked out from a reading of the whole node. */
#include "gpu/use.h"
#include "unit.h"

static bool owns(const void *job, pid_t pid)
{
    return pid == 7;
}

static struct cryo_gpu_use use_of(const char *given, bool has_device_open, const char *gpus)
{
    static struct cryo_gpu_reading reading;
    const struct cryo_gpu_job user = {given, has_device_open, 1, owns, NULL};
    char line[1024];

    snprintf(line, sizeof line, "{'gpus': [%s]}", gpus);
    for (char *at = line; (at = strchr(at, '\'')); at++)
        *at = '"';
    assert_true(cryo_gpu_reading_parse(line, &reading));
    return cryo_gpu_use(&reading, &user);
}

#define IDLE_0 "{'index': 0, 'pci': 'a', 'uuid': 'GPU-aa', 'percent': 0, 'processes': []}"
#define BUSY_1(processes)                                                                          \
    "{'index': 1, 'pci': 'b', 'uuid': 'GPU-bb', 'percent': 80, 'processes': " processes "}"

TEST(work_counts_on_any_gpu_that_the_job_uses_and_on_no_other)
{
    struct cryo_gpu_use use = use_of("0", true, IDLE_0 "," BUSY_1("[{'pid': 7, 'memory_mb': 9}]"));

    assert_true(use.percent == 80 && use.count == 2 && use.memory_mb == 9 &&
                use.not_given->index == 1);
    use = use_of("GPU-aa", false, IDLE_0 "," BUSY_1("[{'pid': 8, 'percent': 80}]"));
    assert_true(use.percent == 0 && use.count == 1 && !use.unknown[0] && !use.not_given);
    use = use_of("b", true, BUSY_1("[{'pid': 8, 'percent': 50}, {'pid': 7, 'percent': 30}]"));
    assert_true(use.percent == 30 && !use.unknown[0]);
}

TEST(use_is_unknown_wherever_the_job_might_be_working)
{
    assert_contains(use_of("1", true, BUSY_1("[{'pid': 8}, {'pid': 7}]")).unknown,
                    "another process");
    assert_contains(use_of("MIG-1", true, IDLE_0).unknown, "does not list");
    assert_contains(use_of("0", true, "{'index': 0, 'problem': 'no figure'}").unknown, "no figure");
    assert_contains(use_of("0", true, IDLE_0 "," BUSY_1("null")).unknown, "did not give");
    assert_contains(use_of("", true, BUSY_1("[{'pid': 8}]")).unknown, "does not say which");
}

TEST(a_lost_gpu_is_the_jobs_only_if_it_was_given_or_one_of_its_own_is_missing)
{
    assert_non_null(use_of("1", false, IDLE_0 ", {'index': 1, 'is_lost': true}").lost);
    assert_non_null(use_of("GPU-bb", false, IDLE_0 ", {'index': 1, 'is_lost': true}").lost);
    assert_null(use_of("0", false, IDLE_0 ", {'index': 1, 'is_lost': true}").lost);
}

RUN(T(work_counts_on_any_gpu_that_the_job_uses_and_on_no_other),
    T(use_is_unknown_wherever_the_job_might_be_working),
    T(a_lost_gpu_is_the_jobs_only_if_it_was_given_or_one_of_its_own_is_missing))
