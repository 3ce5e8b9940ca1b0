#include "explain_print.h"

#include <stdio.h>

#include "filter/record.h"

static const char *const outcomes[] = {[CRYO_NOT_OURS] = "not-ours",
                                       [CRYO_KEPT] = "kept",
                                       [CRYO_SHAPED] = "shaped",
                                       [CRYO_REFUSED] = "refused"};

static const char *const script_kinds[] = {
    [CRYO_SCRIPT_MIXED] = "mixed", [CRYO_SCRIPT_PLAIN] = "plain", [CRYO_SCRIPT_LANE] = "lane"};

enum {
    WIDTH = 80
};

static void print_wrapped(const char *label, const char *text)
{
    const int indent = printf("%s", label);

    while (strlen(text) > (size_t)(WIDTH - indent)) {
        const char *space = memrchr(text, ' ', (size_t)(WIDTH - indent));

        if (!space)
            break;
        printf("%.*s\n%*s", (int)(space - text), text, indent, "");
        text = space + 1;
    }
    puts(text);
}

void cryo_show_table(const struct cryo_request *asked, const struct cryo_decision *decision)
{
    static const char *const verdicts[] = {[CRYO_NOT_OURS] = "would be left to Slurm",
                                           [CRYO_KEPT] = "would be kept as asked",
                                           [CRYO_SHAPED] = "would be shaped",
                                           [CRYO_REFUSED] = "would be refused"};
    const bool is_refused = decision->outcome == CRYO_REFUSED;

    if (decision->profile)
        printf("This %s job (%s%s%s) ", decision->profile->name, decision->type,
               decision->type[0] ? ", " : "", decision->ranked ? "ranked" : "threaded");
    else
        printf("This job ");
    printf("%s.\n\n%-11s%-16s%s\n", verdicts[decision->outcome], "", "asked",
           is_refused ? "" : "given        why");
    for (size_t aspect = 0; aspect < CRYO_ASPECT_COUNT; aspect++) {
        struct cryo_record_line line;

        cryo_record_line(asked, decision, (enum cryo_aspect)aspect, &line);
        if (is_refused)
            printf("%-11s%s\n", line.name, line.asked);
        else if (line.why[0])
            printf("%-11s%-15s %-12s %s\n", line.name, line.asked, line.given, line.why);
        else
            printf("%-11s%-15s %s\n", line.name, line.asked, line.given);
    }
    if (decision->note[0]) {
        putchar('\n');
        print_wrapped(decision->outcome == CRYO_SHAPED ? "Note: " : "Why: ", decision->note);
    }
    if (decision->audit && decision->outcome > CRYO_KEPT)
        puts("\nThe mode is audit, so this would only be recorded.");
}

static json_t *text_or_null(const char *text)
{
    char printable[256];

    cryo_copy(printable, sizeof printable, text ? text : "");
    cryo_make_printable(printable);
    return printable[0] ? json_string(printable) : json_null();
}

static json_t *count_or_null(uint64_t count)
{
    return count ? json_integer((json_int_t)CRYO_MIN(count, INT64_MAX)) : json_null();
}

static json_t *request_json(const struct cryo_request *request, uint64_t cpus)
{
    static const char *const per[] = {
        [CRYO_MEM_PER_NODE] = "node", [CRYO_MEM_PER_CPU] = "cpu", [CRYO_MEM_PER_GPU] = "gpu"};
    const bool is_default = request->memory.kind == CRYO_MEM_DEFAULT;
    struct cryo_gpus gpus;

    cryo_request_all_gpus(request, &gpus);
    return json_pack(
        "{s:o, s:I, s:o, s:I, s:I, s:I, s:o, s:o, s:o}", "partition",
        text_or_null(request->partitions), "nodes", (json_int_t)cryo_request_nodes(request),
        "max_nodes", count_or_null(request->max_nodes), "tasks",
        (json_int_t)cryo_request_tasks(request), "cpus", (json_int_t)CRYO_MIN(cpus, INT64_MAX),
        "gpus", (json_int_t)cryo_gpus_total(&gpus), "gpu_type",
        text_or_null(gpus.kinds == 1 ? gpus.kind[0].type : NULL), "mem_mb",
        is_default ? json_null() : json_integer((json_int_t)request->memory.mb), "mem_per",
        text_or_null(per[request->memory.kind]));
}

void cryo_show_json(const struct cryo_request *asked, const struct cryo_decision *decision)
{
    json_t *changes = json_array();
    char record[CRYO_RECORD_SIZE];

    for (size_t aspect = 0; aspect < CRYO_ASPECT_COUNT; aspect++) {
        struct cryo_record_line line;

        cryo_record_line(asked, decision, (enum cryo_aspect)aspect, &line);
        if (line.why[0])
            json_array_append_new(changes,
                                  json_pack("{s:s, s:s, s:s, s:s}", "field", line.name, "asked",
                                            line.asked, "given", line.given, "why", line.why));
    }
    cryo_record(asked, decision, record);

    json_t *root = json_pack(
        "{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s?, s:s}", "outcome",
        outcomes[decision->outcome], "mode", decision->audit ? "audit" : "enforce", "app",
        text_or_null(decision->profile ? decision->profile->name : NULL), "type",
        text_or_null(decision->type), "kind",
        text_or_null(!decision->profile ? NULL
                     : decision->ranked ? "ranked"
                                        : "threaded"),
        "script", text_or_null(decision->profile ? script_kinds[decision->script_kind] : NULL),
        "mixed_by", text_or_null(decision->mixed_by), "asked",
        request_json(asked, decision->cpus_asked), "given",
        decision->outcome == CRYO_REFUSED ? json_null()
                                          : request_json(&decision->given, decision->cpus_given),
        "changes", changes, "exclude",
        decision->exclude ? json_string(decision->exclude) : json_null(), "note",
        decision->note[0] ? decision->note : NULL, "record", record);
    json_dumpf(root, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(root);
}
