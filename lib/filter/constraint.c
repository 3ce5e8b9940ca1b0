#include "filter/constraint.h"

#include "util/text.h"

enum {
    MAX_DEPTH = 8
};

/* Slurm gives & no precedence over |: it works from left to right. */
static bool evaluate(const char **at, const char *features, unsigned depth)
{
    bool result = true;
    char joint = '&';

    for (;;) {
        const size_t length = strcspn(*at, "&,|()[]");
        bool term = false;

        if ((**at == '(' || **at == '[') && depth < MAX_DEPTH) {
            ++*at;
            term = evaluate(at, features, depth + 1);
            *at += **at != '\0';
        } else {
            term = cryo_list_has(features, ',', *at, length);
            *at += length;
        }
        result = joint == '|' ? result || term : result && term;
        joint = **at;
        if (!joint || !strchr("&,|", joint))
            return result;
        ++*at;
    }
}

bool cryo_constraint_matches(const char *constraint, const char *features)
{
    return !strchr(constraint, '*') && evaluate(&constraint, features, 0) && !*constraint;
}
