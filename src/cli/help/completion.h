/* What could come next on a command line of clocktick or vtl, for packaging/completion.bash. */
#pragma once

/* `line` is the text before the cursor, and `replaced` the end of it that the shell will replace. The first
 * line printed is one of these:
 *
 *     words        each further line could replace that text
 *     files        the shell is to offer files; likewise `folders`
 *     programs     the program to be profiled comes here */
void ct_completion_print(const char *line, const char *replaced);
