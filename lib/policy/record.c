#include "policy/record.h"

static void describe_nodes(const struct cryo_request *request, char *text, size_t size)
{
    const uint32_t nodes = cryo_request_nodes(request);

    cryo_join(text, size, cryo_show_count(nodes).text);
    if (request->max_nodes > nodes)
        cryo_join(text, size, "-", cryo_show_count(request->max_nodes).text);
    else if (request->max_nodes == 0)
        cryo_join(text, size, " or more");
    if (request->required.count == 1)
        cryo_join(text, size, " with ", request->required.names[0]);
}

static void describe_gpus(const struct cryo_request *request, char *text, size_t size)
{
    struct cryo_gpus gpus;

    cryo_request_all_gpus(request, &gpus);
    cryo_gpus_append(text, size, &gpus, "", ':');
    if (gpus.kinds == 0)
        cryo_join(text, size, "0");
}

static void describe_memory(struct cryo_memory memory, char *text, size_t size)
{
    static const char *const per[] = {
        [CRYO_MEM_PER_NODE] = "", [CRYO_MEM_PER_CPU] = " per CPU", [CRYO_MEM_PER_GPU] = " per GPU"};

    if (memory.kind == CRYO_MEM_DEFAULT || memory.mb == 0)
        cryo_join(text, size, memory.kind == CRYO_MEM_DEFAULT ? "default" : "all");
    else
        cryo_join(text, size, cryo_show_size(memory.mb).text, per[memory.kind]);
}

static void describe(const struct cryo_request *request, uint64_t cpus, enum cryo_aspect aspect,
                     char *text, size_t size)
{
    *text = '\0';
    switch (aspect) {
    case CRYO_ASPECT_PARTITION:
        cryo_join(text, size, request->partitions ? request->partitions : "default");
        break;
    case CRYO_ASPECT_NODES:
        describe_nodes(request, text, size);
        break;
    case CRYO_ASPECT_TASKS:
        cryo_join(text, size, cryo_show_count(cryo_request_tasks(request)).text);
        break;
    case CRYO_ASPECT_CPUS:
        cryo_join(text, size, cryo_show_count(cpus).text);
        break;
    case CRYO_ASPECT_GPUS:
        describe_gpus(request, text, size);
        break;
    default:
        describe_memory(request->memory, text, size);
        break;
    }
    cryo_make_printable(text);
}

void cryo_record_line(const struct cryo_request *asked, const struct cryo_decision *decision,
                      enum cryo_aspect aspect, struct cryo_record_line *line)
{
    static const char *const names[CRYO_ASPECT_COUNT] = {"partition", "nodes", "tasks",
                                                         "cpus",      "gpus",  "memory"};

    line->name = names[aspect];
    describe(asked, decision->cpus_asked, aspect, line->asked, sizeof line->asked);
    describe(&decision->given, decision->cpus_given, aspect, line->given, sizeof line->given);
    line->why = strcmp(line->asked, line->given) != 0 ? decision->why[aspect] : "";
}

static void add_changes(const struct cryo_request *asked, const struct cryo_decision *decision,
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
        cryo_join(text, CRYO_RECORD_SIZE, separator, line.name, " ", line.asked, " -> ", line.given,
                  " (", line.why, ")");
        separator = "; ";
    }
    if (decision->note[0])
        cryo_join(text, CRYO_RECORD_SIZE, separator, decision->note);
    else if (!*separator)
        cryo_join(text, CRYO_RECORD_SIZE, "kept as asked");
}

void cryo_record(const struct cryo_request *asked, const struct cryo_decision *decision,
                 char text[CRYO_RECORD_SIZE])
{
    const bool would = decision->audit && decision->outcome > CRYO_KEPT;

    cryo_copy(text, CRYO_RECORD_SIZE, "cryo: ");
    if (would)
        cryo_join(text, CRYO_RECORD_SIZE, "audit, would have ",
                  decision->outcome == CRYO_SHAPED ? "shaped: " : "refused: ");
    if (decision->profile)
        cryo_join(text, CRYO_RECORD_SIZE, decision->profile->name,
                  decision->outcome == CRYO_REFUSED ? " job " : ": ");

    if (decision->outcome == CRYO_SHAPED)
        add_changes(asked, decision, text);
    else if (decision->outcome == CRYO_REFUSED)
        cryo_join(text, CRYO_RECORD_SIZE, decision->note);
    else
        cryo_join(text, CRYO_RECORD_SIZE,
                  decision->outcome == CRYO_KEPT ? "kept as asked" : "left to Slurm",
                  decision->note[0] ? ": " : "", decision->note);
}
