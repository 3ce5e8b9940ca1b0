/* Putting a decision into words. */
#include "filter/record.h"

/* A request, with the nodes and CPUs that it comes to. */
struct side {
    const struct cryo_request *request;
    uint32_t nodes;
    uint64_t cpus;
};

static void describe_nodes(struct side side, char *text, size_t size)
{
    const struct cryo_request *request = side.request;

    cryo_append(text, size, "%s", cryo_show_count(side.nodes).text);
    if (request->max_nodes > side.nodes)
        cryo_append(text, size, "-%s", cryo_show_count(request->max_nodes).text);
    else if (request->max_nodes == 0 && !cryo_request_is_one_node(request))
        cryo_append(text, size, " or more");
    if (request->required.count == 1)
        cryo_append(text, size, " with %s", request->required.names[0]);
}

static void describe_gpus(struct side side, char *text, size_t size)
{
    struct cryo_gpus gpus;
    char list[128] = "";

    cryo_request_gpus_on(side.request, 1, &gpus);
    if (side.nodes > 1 && cryo_request_has_gpus_by_node(side.request))
        cryo_append(text, size, "%s x ", cryo_show_count(side.nodes).text);
    cryo_gpus_append(list, sizeof list, &gpus, "", ':');
    cryo_append(text, size, "%s", gpus.kinds ? list : "0");
}

static void describe_memory(struct side side, char *text, size_t size)
{
    static const char *const per[] = {
        [CRYO_MEM_PER_NODE] = "", [CRYO_MEM_PER_CPU] = " per CPU", [CRYO_MEM_PER_GPU] = " per GPU"};
    const struct cryo_memory memory = side.request->memory;

    if (side.nodes > 1 && memory.kind == CRYO_MEM_PER_NODE)
        cryo_append(text, size, "%s x ", cryo_show_count(side.nodes).text);
    if (memory.kind == CRYO_MEM_DEFAULT || memory.mb == 0)
        cryo_append(text, size, "%s", memory.kind == CRYO_MEM_DEFAULT ? "default" : "all");
    else
        cryo_append(text, size, "%s%s", cryo_show_size(memory.mb).text, per[memory.kind]);
}

static void describe(struct side side, enum cryo_aspect aspect, char *text, size_t size)
{
    const struct cryo_request *request = side.request;

    *text = '\0';
    switch (aspect) {
    case CRYO_ASPECT_PARTITION:
        cryo_append(text, size, "%s", request->partitions ? request->partitions : "default");
        break;
    case CRYO_ASPECT_NODES:
        describe_nodes(side, text, size);
        break;
    case CRYO_ASPECT_TASKS:
        cryo_append(text, size, "%s", cryo_show_count(cryo_request_tasks(request)).text);
        break;
    case CRYO_ASPECT_CPUS:
        cryo_append(text, size, "%s", cryo_show_count(side.cpus).text);
        break;
    case CRYO_ASPECT_GPUS:
        describe_gpus(side, text, size);
        break;
    default:
        describe_memory(side, text, size);
        break;
    }
    cryo_make_printable(text);
}

void cryo_record_line(const struct cryo_request *asked, const struct cryo_decision *decision,
                      enum cryo_aspect aspect, struct cryo_record_line *line)
{
    static const char *const names[CRYO_ASPECT_COUNT] = {"partition", "nodes", "tasks",
                                                         "cpus",      "gpus",  "memory"};
    const struct side before = {asked, decision->nodes_asked, decision->cpus_asked};
    const struct side after = {&decision->given, decision->given.max_nodes == 1 ? 1 : before.nodes,
                               decision->cpus_given};

    line->name = names[aspect];
    describe(before, aspect, line->asked, sizeof line->asked);
    describe(after, aspect, line->given, sizeof line->given);
    line->why = strcmp(line->asked, line->given) != 0 ? decision->why[aspect] : "";
}

/* Appends each change to text, and returns whether there was one. */
static bool add_changes(const struct cryo_request *asked, const struct cryo_decision *decision,
                        char *text)
{
    const char *separator = "";

    for (size_t aspect = 0; aspect < CRYO_ASPECT_COUNT; aspect++) {
        struct cryo_record_line line;

        if (!decision->why[aspect][0])
            continue;
        cryo_record_line(asked, decision, (enum cryo_aspect)aspect, &line);
        if (!line.why[0])
            continue;
        cryo_append(text, CRYO_RECORD_SIZE, "%s%s %s -> %s (%s)", separator, line.name, line.asked,
                    line.given, line.why);
        separator = "; ";
    }
    return *separator;
}

bool cryo_record(const struct cryo_request *asked, const struct cryo_decision *decision,
                 char text[CRYO_RECORD_SIZE])
{
    const bool is_refused = decision->outcome == CRYO_REFUSED;

    cryo_copy(text, CRYO_RECORD_SIZE, "cryo: ");
    if (decision->audit && decision->outcome > CRYO_KEPT)
        cryo_append(text, CRYO_RECORD_SIZE, "audit, would have %s",
                    is_refused ? "refused: " : "shaped: ");
    if (decision->profile)
        cryo_append(text, CRYO_RECORD_SIZE, "%s%s", decision->profile->name,
                    is_refused ? " job " : ": ");
    else if (decision->outcome > CRYO_KEPT && !cryo_after(decision->note, "--"))
        cryo_append(text, CRYO_RECORD_SIZE, "%s%s", CRYO_OTHER_JOB, is_refused ? " " : ": ");
    if (is_refused) {
        cryo_append(text, CRYO_RECORD_SIZE, "%s", decision->note);
        return true;
    }

    const bool has_changes = decision->outcome == CRYO_SHAPED && add_changes(asked, decision, text);
    if (!has_changes && !decision->exclude)
        cryo_append(text, CRYO_RECORD_SIZE, "%s",
                    decision->profile ? "kept as asked" : CRYO_LEFT_TO_SLURM);
    if (decision->note[0])
        cryo_append(text, CRYO_RECORD_SIZE, "%s%s",
                    has_changes         ? "; "
                    : decision->exclude ? ""
                                        : ": ",
                    decision->note);
    return has_changes || decision->exclude;
}
