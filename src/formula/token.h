/* The words of a formula. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    CT_TOKEN_END,
    CT_TOKEN_NUMBER,
    CT_TOKEN_WORD, /* a name, unless it is a keyword */
    CT_TOKEN_NAME, /* never a keyword: in quotes, or one of the columns */
    CT_TOKEN_LITERAL,
    CT_TOKEN_SIGN, /* any other single character */
} CtTokenKind;

typedef struct {
    CtTokenKind kind;
    const char *start;
    const char *end;
    double number;
    GString *text; /* the caller's; without quotes and escapes */
} CtToken;

/* Replaces `token` with the one after its `end`. `columns` is as for ct_formula_parse. */
void ct_token_advance(CtToken *token, const char *const *columns);
