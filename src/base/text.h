/* Makes names and source lines from other people's programs safe to show. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether it acts on a terminal, or on the order in which text is shown. */
bool ct_text_is_control(gunichar character);

/* Valid UTF-8 in which every such character is spelled out, as in "\x1b" or "\u202e". The caller frees it. */
char *ct_text_printable(const char *text);

/* The same, but keeping line breaks: for a message of several lines. */
char *ct_text_printable_lines(const char *text);

/* Past the byte order mark that some editors put at the start of a file, if there is one. */
const char *ct_text_after_mark(const char *text);

/* Whether the text fits a pattern with * and ?. Unlike GLib's own, this takes bytes that are not UTF-8. */
bool ct_text_matches(const char *pattern, const char *text);

/* The terminal cells that printable text takes. */
size_t ct_text_width(const char *printable);

/* As it would be typed to a shell: quoted only if it has to be. The caller frees it. */
char *ct_text_shell_word(const char *text);

/* Strings as "a, b and c", or the first `most` of them "and 5 more". The caller frees it. */
char *ct_text_list(const GPtrArray *names, guint most);
