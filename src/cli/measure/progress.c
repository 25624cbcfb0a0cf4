#include "cli/measure/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/process/job.h"
#include "cli/process/program.h"
#include "cli/process/status.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/terminal.h"

enum {
    USUAL_COLUMNS = 80,
};

static void clear(void *data)
{
    CtProgressLine *line = data;
    if (line->is_shown && ct_terminal_takes_progress())
        fputs(CT_ERASE_TO_END, stderr);
    line->is_shown = false;
}

static void show_note(const char *text, void *line)
{
    clear(line);
    ct_say("note: %s", text);
}

/* The program shares the terminal. So the text goes at the right edge and the cursor is put back, which
 * leaves the program's own output, even half a line of it, where it would have been. */
static void draw(CtProgressLine *line, const CtProgress *progress, const char *doing)
{
    if (!ct_terminal_takes_progress())
        return;
    g_autofree char *text = g_strdup_printf("[clocktick: %.1f s, %s]", progress->seconds,
                                            progress->is_delayed ? "waiting to start" : doing);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int column = (size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS) - (int)strlen(text);
    if (column < 1)
        return;
    fprintf(stderr, CT_SAVE_CURSOR "\033[%dG%s" CT_RESTORE_CURSOR, column, text);
    line->is_shown = true;
}

static void show_samples(const CtProgress *progress, void *line)
{
    g_autofree char *samples =
        g_strconcat(ct_format_number(progress->samples, CT_NUMBERS_GROUPED).text, " samples", NULL);
    draw(line, progress, samples);
}

CtObserver ct_progress_observer(CtProgressLine *line)
{
    return (CtObserver){show_note, show_samples, line, .run_ended = clear};
}

static void show_counting(const CtProgress *progress, void *line)
{
    draw(line, progress, "counting");
}

CtObserver ct_counting_observer(CtProgressLine *line)
{
    return (CtObserver){show_note, show_counting, line, .omits_stored_notes = true, .run_ended = clear};
}

int ct_outcome_status(const CtOutcome *outcome, bool succeeded)
{
    if (outcome->ran && outcome->ending == CT_ENDED_BY_DURATION)
        return 0;
    int status = MAX(outcome->exit_status, 0) | (outcome->fatal_signal ? CT_STATUS_KILLED : 0);
    /* A job must not fail because it was measured. */
    if (outcome->is_cut_off && outcome->exit_status >= 0)
        return status | CT_STATUS_OF_PROGRAM;
    return succeeded || !outcome->ran ? status : 0;
}

char *ct_view_command(const char *view, const char *path)
{
    if (g_str_equal(path, CT_DEFAULT_RESULT))
        return g_strdup_printf("clocktick %s", view);
    g_autofree char *word = g_strdup(ct_job_all_results(path)) ?: ct_text_shell_word(path);
    return g_strdup_printf("clocktick %s %s", view, word);
}
