/* Writes a nested JSON document, keeping track of its commas. A `name` is NULL inside an array. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *out;
    bool needs_comma;
} CtDocument;

/* The brackets are '{' and '}', or '[' and ']'. */
void ct_document_open(CtDocument *document, const char *name, char bracket);
void ct_document_close(CtDocument *document, char bracket);

/* Control characters are spelled out, as in the terminal. NULL is written as "". */
void ct_document_text(CtDocument *document, const char *name, const char *text);
void ct_document_number(CtDocument *document, const char *name, double value);
void ct_document_flag(CtDocument *document, const char *name, bool value);

/* Starts a member or an item whose value the caller writes. */
FILE *ct_document_member(CtDocument *document, const char *name);
