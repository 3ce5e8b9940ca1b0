#include "questions.h"

#include "config/for_nodes.h"
#include "protocol/trial.h"
#include "rewrite.h"

static void say(char **message, const char *lead, const char *text)
{
    char line[CRYO_FOR_NODES_SIZE + 64];

    if (!text)
        return;
    cryo_copy(line, sizeof line, lead);
    cryo_append(line, sizeof line, "%s", text);
    cryo_add_message(message, line);
}

static void answer_node(const struct cryo_settings *settings, const char *partition, uid_t uid,
                        char **message)
{
    char text[CRYO_FOR_NODES_SIZE];

    if (cryo_for_nodes_answer(settings, partition, uid, text))
        say(message, CRYO_ANSWER_LEAD, text);
}

bool cryo_answer_question(const struct cryo_settings *settings, const job_desc_msg_t *job,
                          char **message)
{
    const char *partition = job->comment ? cryo_after(job->comment, CRYO_QUESTION_COMMENT) : NULL;

    if (partition) {
        answer_node(settings, partition, job->user_id, message);
    } else if (cryo_equal(job->comment, CRYO_DOCTOR_COMMENT)) {
        say(message, CRYO_ANSWER_LEAD, settings->for_nodes);
        say(message, CRYO_FAULT_LEAD, settings->fault[0] ? settings->fault : NULL);
    }
    return partition != NULL;
}
