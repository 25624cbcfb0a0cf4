#include "cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/job.h"
#include "cli/messages.h"
#include "cli/terminal.h"

#define ERASE_TO_END "\033[K"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

enum {
    USUAL_COLUMNS = 80,
};

void ct_progress_clear(CtProgressLine *line)
{
    if (line->is_shown && ct_terminal_takes_progress())
        fputs(ERASE_TO_END, stderr);
    line->is_shown = false;
}

static void show_note(const char *text, void *line)
{
    ct_progress_clear(line);
    ct_say("note: %s", text);
}

static void show_progress(const CtProgress *progress, void *data)
{
    if (!ct_terminal_takes_progress())
        return;
    CtProgressLine *line = data;
    g_autofree char *text =
        progress->is_delayed ? g_strdup_printf("[clocktick: %.1f s, waiting to start]", progress->seconds)
                             : g_strdup_printf("[clocktick: %.1f s, %s samples]", progress->seconds,
                                               ct_format_number(progress->samples, CT_NUMBERS_GROUPED).text);
    /* The program shares the terminal. So the text goes at the right edge and the cursor is put back, which
     * leaves the program's own output, even half a line of it, where it would have been. */
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int column = (size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS) - (int)strlen(text);
    if (column < 1)
        return;
    fprintf(stderr, SAVE_CURSOR "\033[%dG%s" RESTORE_CURSOR, column, text);
    line->is_shown = true;
}

CtObserver ct_progress_observer(CtProgressLine *line)
{
    return (CtObserver){show_note, show_progress, line};
}

static void ignore_note(const char *text G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

static void ignore_progress(const CtProgress *progress G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

CtObserver ct_silent_observer(void)
{
    return (CtObserver){ignore_note, ignore_progress};
}

int ct_outcome_status(const CtOutcome *outcome, bool succeeded)
{
    if (outcome->ran && (!succeeded || outcome->ending == CT_ENDED_BY_DURATION))
        return 0;
    return MAX(outcome->exit_status, 0);
}

char *ct_view_command(const char *view, const char *path)
{
    if (g_str_equal(path, CT_DEFAULT_RESULT))
        return g_strdup_printf("clocktick %s", view);
    g_autofree char *word = g_strdup(ct_job_all_results(path)) ?: ct_text_shell_word(path);
    return g_strdup_printf("clocktick %s %s", view, word);
}
