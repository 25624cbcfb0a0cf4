/* Printable text as Markdown or LaTeX, in which it stays that text whatever it holds. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* For a table's cell or the start of a line, in GitHub's dialect. */
void ct_markup_markdown(const char *text, FILE *out);

/* For a table's cell, under pdflatex with no packages. What its fonts lack is spelled as a code point. With
 * `may_break`, long words get places to break. */
void ct_markup_latex(const char *text, bool may_break, FILE *out);

/* As lines of comment. */
void ct_markup_latex_comment(const char *text, FILE *out);
