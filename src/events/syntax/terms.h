/* Terms, as in "event=0x3c,umask=1,inv", and the formats that place them in an event's config words. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CT_CONFIG_WORDS = 3, /* config, config1 and config2 */
};

typedef struct {
    char *key;
    char *value; /* NULL for a bare word */
} CtTerm;

/* An array that owns its CtTerm pointers. A value may be in single quotes, and then holds anything. */
GPtrArray *ct_terms_parse(const char *text);
void ct_terms_add(GPtrArray *terms, const char *key, const char *value);

/* The term's value, in decimal or with 0x; a bare word is 1. */
bool ct_term_number(const CtTerm *term, uint64_t *number, GError **error);

/* The format of "config", "config1" or "config2", which every PMU has; NULL for another key. */
const char *ct_format_of_whole_word(const char *key);

/* Replaces the bits that a format such as "config:0-7,32-35" names with the term's value. */
bool ct_format_place(const char *format, const CtTerm *term, uint64_t config[CT_CONFIG_WORDS],
                     GError **error);

/* A term's key as sysfs would spell it: "cmask" for "CMASK", and for libpfm4's "c". The caller frees it. */
char *ct_field_name(const char *key);
