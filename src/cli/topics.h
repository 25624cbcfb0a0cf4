/* The pages of docs/, which scripts/embed-docs compiles in. */
#pragma once

typedef struct {
    const char *name; /* the file's, without .md */
    const char *text; /* Markdown, starting with its title */
} CtTopic;

/* In order of name; ends with {0}. */
extern const CtTopic ct_topics[];
