/* The loop statements of a source file, and the lines that each spans. Fortran is read by its DO and END DO,
 * and other languages by their indentation. A statement goes by its line, and 0 stands for none. */
#pragma once

#include "result/reader.h"

typedef struct {
    GPtrArray *lines; /* the text, from line 1; empty if the result lacks it */
    bool is_fortran;
    uint32_t *holder; /* by line: the innermost statement that spans it, which may be its own */
    uint32_t *parent; /* by a statement's line */
} CtLoopStatements;

CtLoopStatements *ct_loop_statements_new(CtResult *result, CtId file);
void ct_loop_statements_free(CtLoopStatements *statements);

/* The innermost statement that spans both lines. */
uint32_t ct_loop_statement_around(const CtLoopStatements *statements, uint32_t first, uint32_t last);

/* Whether a Fortran statement goes on in the next line. */
bool ct_loop_statements_continues(const CtLoopStatements *statements, uint32_t line);

/* Whether the line is part of a Fortran CALL statement. */
bool ct_loop_statements_is_call(const CtLoopStatements *statements, uint32_t line);

/* "" for a line that the file does not have. */
const char *ct_loop_statements_text(const CtLoopStatements *statements, uint32_t line);

/* The text of a source file as lines, without their endings. `source` may be NULL. */
GPtrArray *ct_split_source(GBytes *source);
