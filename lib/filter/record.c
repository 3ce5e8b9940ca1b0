/* Puts a decision into words. No program parses them: see protocol/admin_comment.h. */
#include "filter/record.h"

#include <inttypes.h>
#include <stdio.h>

static void describe_nodes(const struct cryo_request *request, uint32_t nodes, char *text,
                           size_t size)
{
    snprintf(text, size, "%u", nodes);
    if (request->max_nodes > nodes)
        cryo_append(text, size, "-%u", request->max_nodes);
    else if (request->max_nodes == 0 && !cryo_request_is_one_node(request))
        cryo_append(text, size, " or more");
    if (request->required.count == 1)
        cryo_append(text, size, " with %s", request->required.names[0]);
}

static void describe_gpus(const struct cryo_request *request, uint32_t nodes, char *text,
                          size_t size)
{
    struct cryo_gpus gpus;
    char list[128] = "";

    cryo_request_gpus_on(request, 1, &gpus);
    if (nodes > 1 && cryo_request_has_gpus_by_node(request))
        snprintf(text, size, "%u x ", nodes);
    cryo_gpus_append(list, sizeof list, &gpus, "", ':');
    cryo_append(text, size, "%s", gpus.kinds ? list : "0");
}

static void describe_memory(struct cryo_memory memory, uint32_t nodes, char *text, size_t size)
{
    static const char *const per[] = {
        [CRYO_MEM_PER_NODE] = "", [CRYO_MEM_PER_CPU] = " per CPU", [CRYO_MEM_PER_GPU] = " per GPU"};

    if (nodes > 1 && memory.kind == CRYO_MEM_PER_NODE)
        snprintf(text, size, "%u x ", nodes);
    if (memory.kind == CRYO_MEM_DEFAULT || memory.mb == 0)
        cryo_append(text, size, "%s", memory.kind == CRYO_MEM_DEFAULT ? "default" : "all");
    else
        cryo_append(text, size, "%s%s", cryo_show_size(memory.mb).text, per[memory.kind]);
}

/* nodes and cpus are the totals that the request comes to. */
static void describe(const struct cryo_request *request, uint32_t nodes, uint64_t cpus,
                     enum cryo_aspect aspect, char *text, size_t size)
{
    *text = '\0';
    if (aspect == CRYO_ASPECT_PARTITION)
        cryo_copy(text, size, request->partitions ? request->partitions : "default");
    else if (aspect == CRYO_ASPECT_NODES)
        describe_nodes(request, nodes, text, size);
    else if (aspect == CRYO_ASPECT_TASKS)
        snprintf(text, size, "%u", cryo_request_tasks(request));
    else if (aspect == CRYO_ASPECT_CPUS)
        snprintf(text, size, "%" PRIu64, cpus);
    else if (aspect == CRYO_ASPECT_GPUS)
        describe_gpus(request, nodes, text, size);
    else
        describe_memory(request->memory, nodes, text, size);
    cryo_make_printable(text);
}

void cryo_record_line(const struct cryo_request *asked, const struct cryo_decision *decision,
                      enum cryo_aspect aspect, struct cryo_record_line *line)
{
    static const char *const names[CRYO_ASPECT_COUNT] = {"partition", "nodes", "tasks",
                                                         "cpus",      "gpus",  "memory"};
    const uint32_t nodes_given = decision->given.max_nodes == 1 ? 1 : decision->nodes_asked;

    line->name = names[aspect];
    describe(asked, decision->nodes_asked, decision->cpus_asked, aspect, line->asked,
             sizeof line->asked);
    describe(&decision->given, nodes_given, decision->cpus_given, aspect, line->given,
             sizeof line->given);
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
        if (aspect == CRYO_ASPECT_NODES && decision->nodes_asked == 1)
            cryo_append(text, CRYO_RECORD_SIZE, "%skept on one node", separator);
        else
            cryo_append(text, CRYO_RECORD_SIZE, "%s%s %s -> %s (%s)", separator, line.name,
                        line.asked, line.given, line.why);
        separator = "; ";
    }
    return *separator;
}

bool cryo_record(const struct cryo_request *asked, const struct cryo_decision *decision,
                 char text[CRYO_RECORD_SIZE])
{
    const bool is_refused = decision->outcome == CRYO_REFUSED;
    const bool acts = is_refused || decision->outcome == CRYO_CHANGED;

    cryo_copy(text, CRYO_RECORD_SIZE, "cryo: ");
    if (decision->audit && acts)
        cryo_append(text, CRYO_RECORD_SIZE,
                    "audit, would have %s: ", is_refused ? "refused" : "changed");
    if (decision->profile)
        cryo_append(text, CRYO_RECORD_SIZE,
                    is_refused ? "%s job " : "%s: ", decision->profile->name);
    else if (acts && !cryo_after(decision->note, "--")) /* else the option is the subject */
        cryo_append(text, CRYO_RECORD_SIZE, is_refused ? "this job " : "this job: ");

    const bool has_changes =
        decision->outcome == CRYO_CHANGED && add_changes(asked, decision, text);
    const bool is_unchanged = !is_refused && !has_changes && !decision->exclude;
    if (is_unchanged)
        cryo_append(text, CRYO_RECORD_SIZE, decision->profile ? "left unchanged" : "left to Slurm");
    if (decision->note[0])
        cryo_append(text, CRYO_RECORD_SIZE, "%s%s",
                    has_changes    ? "; "
                    : is_unchanged ? ": "
                                   : "",
                    decision->note);
    return !is_unchanged;
}

struct cryo_comment_tag cryo_record_tag(const struct cryo_decision *decision)
{
    struct cryo_comment_tag tag = {.cache_reserved = decision->cache_added && !decision->audit};

    cryo_copy(tag.app, sizeof tag.app, decision->profile ? decision->profile->name : "");
    return tag;
}
