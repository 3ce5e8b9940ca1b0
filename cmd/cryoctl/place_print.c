/* Draws each NUMA node as rows of cores, with a letter for the task that has each core. */
#include "place_print.h"

#include <stdio.h>

enum {
    CORES_PER_ROW = 16
};

/* Tasks that have the same cores get one letter. */
struct letters {
    char of_core[CRYO_MAX_CORES];
    char of_task[CRYO_MAX_TASKS];
};

static void choose_letters(const struct cryo_allocation *allocation, struct letters *letters)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    size_t used = 0;

    for (unsigned core = 0; core < CRYO_MAX_CORES; core++)
        letters->of_core[core] = cryo_set_has(&allocation->cores, core) ? '*' : '.';
    for (uint32_t task = 0; task < allocation->task_count; task++) {
        const struct cryo_place place = cryo_place_task(allocation, task);
        const int first = cryo_set_next(&place.cores, -1);

        letters->of_task[task] = '*';
        if (cryo_set_equal(&place.cores, &allocation->cores))
            continue;
        letters->of_task[task] = letters->of_core[first];
        if (letters->of_task[task] == '*')
            letters->of_task[task] = alphabet[used++ % (sizeof alphabet - 1)];
        CRYO_EACH_IN (core, &place.cores)
            letters->of_core[core] = letters->of_task[task];
    }
}

/* How many cores in a row, from `first`, share a socket and a NUMA node. */
static unsigned domain_size(const struct cryo_machine *machine, unsigned first)
{
    const struct cryo_core *cores = machine->cores;
    unsigned end = first;

    while (end < machine->core_count && cores[end].socket == cores[first].socket &&
           cores[end].numa_node == cores[first].numa_node)
        end++;
    return end - first;
}

static bool is_given(const struct cryo_allocation *allocation, const struct cryo_machine_gpu *gpu)
{
    for (uint32_t i = 0; i < allocation->gpus.count; i++)
        if (allocation->gpus.at[i].gpu == gpu)
            return true;
    return false;
}

static void print_domain(const struct cryo_allocation *allocation, const struct letters *letters,
                         unsigned first, unsigned count)
{
    const struct cryo_machine *machine = allocation->machine;

    printf("socket %u, NUMA node %u\n", machine->cores[first].socket,
           machine->cores[first].numa_node);
    for (unsigned row = first; row < first + count; row += CORES_PER_ROW) {
        const unsigned end = CRYO_MIN(row + CORES_PER_ROW, first + count);
        char numbers[32] = "";

        cryo_append(numbers, sizeof numbers, "%u-%u", row, end - 1);
        printf("  cores %-9s", numbers);
        for (unsigned core = row; core < end; core++)
            printf("[%c]", letters->of_core[core]);
        putchar('\n');
    }
    for (uint32_t i = 0; i < machine->gpu_count; i++) {
        const struct cryo_machine_gpu *gpu = &machine->gpus[i];
        const int nearest = cryo_set_next(&gpu->near, -1);

        if (nearest < (int)first || nearest >= (int)(first + count))
            continue;
        printf("  GPU %-11u[%c] %s", i, is_given(allocation, gpu) ? '*' : '.', gpu->pci);
        if (cryo_set_count(&gpu->near) > count)
            printf(", as near to cores %s", cryo_set_show(&gpu->near).text);
        putchar('\n');
    }
}

void cryo_place_print(const struct cryo_allocation *allocation)
{
    static struct letters letters;
    const struct cryo_machine_gpu *far = cryo_far_gpu(allocation);

    choose_letters(allocation, &letters);
    for (unsigned first = 0, count = 0; first < allocation->machine->core_count; first += count) {
        count = domain_size(allocation->machine, first);
        print_domain(allocation, &letters, first, count);
    }
    puts("\n[.] is not the step's. A task marked [*] may use all of the step's cores.");
    for (uint32_t task = 0; task < allocation->task_count; task++) {
        const struct cryo_place place = cryo_place_task(allocation, task);
        char text[1024] = "";

        cryo_describe_place(allocation, &place, text, sizeof text);
        printf("[%c] task %u: %s\n", letters.of_task[task], task, text);
    }
    if (far)
        printf("None of its cores is on the socket of GPU %s.\n", far->pci);
}

static json_t *numbers_in(const struct cryo_set *set)
{
    json_t *numbers = json_array();

    CRYO_EACH_IN (item, set)
        json_array_append_new(numbers, json_integer(item));
    return numbers;
}

static json_t *addresses_of(const struct cryo_allocation *allocation, uint32_t chosen)
{
    json_t *addresses = json_array();

    for (uint32_t i = 0; i < allocation->gpus.count; i++)
        if (chosen >> i & 1)
            json_array_append_new(
                addresses, json_string(cryo_list_gpus(&allocation->gpus, 1U << i, true).text));
    return addresses;
}

static json_t *task_json(const struct cryo_allocation *allocation, uint32_t task)
{
    const struct cryo_place place = cryo_place_task(allocation, task);
    const struct cryo_set cpus = cryo_machine_cpus(allocation->machine, &place.cores);

    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "cores", numbers_in(&place.cores), "cpus",
                     numbers_in(&cpus), "memory_nodes", numbers_in(&place.memory), "uses",
                     addresses_of(allocation, place.uses), "sees",
                     addresses_of(allocation, place.sees));
}

json_t *cryo_place_json(const struct cryo_allocation *allocation)
{
    const struct cryo_machine *machine = allocation->machine;
    json_t *cores = json_array();
    json_t *gpus = json_array();
    json_t *tasks = json_array();

    for (unsigned i = 0; i < machine->core_count; i++) {
        struct cryo_set core = {0};

        cryo_set_add(&core, i);

        const struct cryo_set cpus = cryo_machine_cpus(machine, &core);
        json_array_append_new(
            cores, json_pack("{s:i, s:i, s:o}", "socket", machine->cores[i].socket, "memory_node",
                             machine->cores[i].numa_node, "cpus", numbers_in(&cpus)));
    }
    for (const struct cryo_machine_gpu *gpu = machine->gpus;
         gpu < machine->gpus + machine->gpu_count; gpu++)
        json_array_append_new(
            gpus, json_pack("{s:s, s:o}", "pci", gpu->pci, "near_cores", numbers_in(&gpu->near)));
    for (uint32_t task = 0; task < allocation->task_count; task++)
        json_array_append_new(tasks, task_json(allocation, task));
    return json_pack("{s:o, s:o, s:o}", "cores", cores, "gpus", gpus, "tasks", tasks);
}
