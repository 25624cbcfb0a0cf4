/* The pages of docs/, which scripts/embed-docs compiles in. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name; /* the file's, without .md */
    bool is_internal; /* it is in docs/internals/ */
    const char *text; /* Markdown, starting with its title */
} CtTopic;

/* The users' pages and then the internal ones, each in order of name; ends with {0}. */
extern const CtTopic ct_topics[];
