/* Writes JSON values to a stream, without building a document in memory. */
#pragma once

#include <stdio.h>

/* Bytes that are not UTF-8 become U+FFFD. The output is also safe in a terminal and in an HTML script. */
void ct_json_string(const char *text, FILE *out);

/* Whole numbers in full; NAN and infinities as null. */
void ct_json_number(double value, FILE *out);

/* `count` strings as an array. */
void ct_json_strings(const char *const *texts, size_t count, FILE *out);
