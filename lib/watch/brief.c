#include "watch/brief.h"

#include <stdio.h>
#include <stdlib.h>

#define ITEM(member, kind) CRYO_FIELD(cryo_brief, member, kind)

static const struct cryo_field FIELDS[] = {
    ITEM(step_id, COUNT),
    ITEM(task_pid, COUNT),
    ITEM(name, TEXT),
    ITEM(asked.nodes, COUNT),
    ITEM(asked.cpus, COUNT),
    ITEM(asked.gpus, COUNT),
    ITEM(asked.memory_mb, TOTAL),
    ITEM(given.nodes, COUNT),
    ITEM(given.cpus, COUNT),
    ITEM(given.gpus, COUNT),
    ITEM(given.memory_mb, TOTAL),
    ITEM(ranks, COUNT),
    ITEM(cache, BYTES),
    ITEM(cache_mb, TOTAL),
    ITEM(directory, BYTES),
    ITEM(type, TEXT),
    ITEM(messages, BYTES),
    ITEM(other_node, TEXT),
    ITEM(is_batch, FLAG),
    ITEM(only_guards, FLAG),
    ITEM(log, BYTES),
    ITEM(trace, FLAG),
    ITEM(notify, BYTES),
    ITEM(gpus, TEXT),
    ITEM(knows_all_gpus, FLAG),
    ITEM(shares_gpus, FLAG),
    ITEM(guard.kind, COUNT),
    ITEM(guard.wait_s, NUMBER),
    ITEM(nvml_library, BYTES),
    ITEM(gpu_deadline_s, NUMBER),
    ITEM(job_file, TEXT),
    ITEM(idle_types, BYTES),
    ITEM(heartbeats, BYTES),
    ITEM(control_flag, TEXT),
    ITEM(failure_marker, TEXT),
    ITEM(success_marker, TEXT),
    {0},
};

static void set_text(char text[CRYO_NAME_SIZE], const char *value)
{
    cryo_copy(text, CRYO_NAME_SIZE, value ? value : "");
}

/* An item that does not fit is left out: part of one could match what it should not. */
static void set_list(char *text, size_t size, const char *const *items)
{
    for (; items && *items; items++)
        if (strlen(text) + strlen(*items) + 2 <= size)
            cryo_join(text, size, *items, "\n");
}

void cryo_brief_set_profile(struct cryo_brief *brief, const struct cryo_profile *profile)
{
    set_text(brief->terms.app, profile->name);
    set_text(brief->terms.restarts_from, profile->restarts_from);
    brief->terms.may_wait = profile->may_wait;
    set_text(brief->job_file, profile->job_file);
    set_text(brief->control_flag, profile->control_flag);
    set_text(brief->failure_marker, profile->failure_marker);
    set_text(brief->success_marker, profile->success_marker);
    set_list(brief->idle_types, sizeof brief->idle_types, profile->idle_types);
    set_list(brief->heartbeats, sizeof brief->heartbeats, profile->heartbeats);
}

char *cryo_brief_write(const struct cryo_brief *brief)
{
    json_t *root = cryo_fields_write(FIELDS, brief);
    char *text = json_object_set_new(root, "terms", cryo_terms_write(&brief->terms)) == 0
                     ? json_dumps(root, JSON_COMPACT)
                     : NULL;
    char *variable = NULL;

    if (text && asprintf(&variable, CRYO_BRIEF_VARIABLE "=%s", text) < 0)
        variable = NULL;
    free(text);
    json_decref(root);
    return variable;
}

bool cryo_brief_read(const char *value, struct cryo_brief *brief)
{
    json_t *root = json_loads(value, 0, NULL);

    memset(brief, 0, sizeof *brief);
    const bool is_valid = root && !cryo_fields_read(FIELDS, root, brief) &&
                          !cryo_terms_read(json_object_get(root, "terms"), &brief->terms);
    json_decref(root);
    return is_valid;
}
