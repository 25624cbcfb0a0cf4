#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/commands/doctor_verify.h"
#include "cli/help/manual.h"
#include "cli/options/view_options.h"
#include "cli/terminal/terminal.h"
#include "collect/doctor/doctor.h"
#include "collect/os/cpus.h"
#include "collect/perf/perf.h"
#include "events/host/cpu.h"
#include "render/prose.h"

enum {
    SUBJECT_WIDTH = 19,
    VERDICT_WIDTH = 5,
};

static const CtOption doctor_options[] = {
    {"verify", 0, NULL, "Try the analyses' events on loops with known counts; fails if one counts wrongly"},
    {0},
};

static void print_fact(const char *subject, const char *text)
{
    g_autofree char *lead = g_strdup_printf("%-*s", SUBJECT_WIDTH, subject);
    ct_render_paragraph(lead, text, &(CtStyle){.width = ct_terminal_width(stdout)}, stdout);
}

/* The caller frees these. */
static char *describe_processor(void)
{
    g_autoptr(CtCpu) cpu = ct_cpu_identify();
    g_autofree char *name = ct_text_printable(cpu->name);
    g_autofree char *id = ct_text_printable(cpu->id);
    g_autoptr(GArray) online = ct_cpus_online();
    return g_strdup_printf("%s (%s), %u online", name, id, online->len);
}

static char *describe_kernel(void)
{
    struct utsname system;
    uname(&system);
    return g_strdup_printf("Linux %s on %s, perf_event_paranoid %d", system.release, system.machine,
                           ct_perf_paranoid());
}

/* Breaks between words, but never inside a quoted command, which must stay fit to paste. */
static void print_detail(const char *detail)
{
    g_autofree char *printable = ct_text_printable(detail);
    g_auto(GStrv) words = g_regex_split_simple("(?<!\\w)('[^']*'\\S*)| ", printable, 0, 0);
    size_t column = 0, room = ct_manual_style().width - SUBJECT_WIDTH - VERDICT_WIDTH;
    for (char **word = words; *word; word++) {
        size_t width = ct_text_width(*word);
        if (width == 0)
            continue;
        if (column > 0 && column + 1 + width > room) {
            printf("\n%*s", SUBJECT_WIDTH + VERDICT_WIDTH, "");
            column = 0;
        }
        printf("%s%s", column > 0 ? " " : "", *word);
        column += (column > 0) + width;
    }
    putchar('\n');
}

static void print_finding(const CtFinding *findings, guint index)
{
    const CtFinding *finding = &findings[index];
    printf("%-*s%-*s", SUBJECT_WIDTH, finding->subject, VERDICT_WIDTH, finding->works ? "yes" : "no");
    for (guint i = 0; i < index; i++) {
        if (g_str_equal(findings[i].detail, finding->detail)) {
            printf("for the same reason as '%s'.\n", findings[i].subject);
            return;
        }
    }
    print_detail(finding->detail);
}

static void print_table(const GArray *findings, const char *machine, const CtStyle *style)
{
    g_autoptr(CtTable) table = ct_table_new();
    ct_table_add_heading(table, &(CtLabelHeading){"subject"});
    ct_table_add_heading(table, &(CtLabelHeading){"works"});
    ct_table_add_heading(table, &(CtLabelHeading){"detail"});
    for (guint i = 0; i < findings->len; i++) {
        const CtFinding *finding = &g_array_index(findings, CtFinding, i);
        CtLabel *labels = ct_table_add_row(table)->labels;
        *labels++ = ct_table_text(table, finding->subject);
        *labels++ = (CtLabel){CT_LABEL_FLAG, .integer = finding->works};
        *labels = ct_table_text(table, finding->detail);
    }
    ct_notes_add(table->notes, "%s", machine);
    ct_view_print(table, style, stdout);
}

static int run_doctor(const CtArguments *arguments, GError **error)
{
    const char *operand = ct_arguments_operands(arguments)[0];
    if (operand) {
        ct_fail(error, CT_ERROR_USAGE, "doctor takes no operand, and '%s' was given.", operand);
        return 0;
    }
    CtStyle style;
    if (!ct_view_read_style(arguments, stdout, &style, error))
        return 0;
    style.top = 0;
    g_autofree char *processor = describe_processor();
    g_autofree char *kernel = describe_kernel();
    const char *user = geteuid() == 0 ? "root" : "ordinary";
    g_autofree char *machine =
        g_strdup_printf("clocktick " CT_VERSION " on %s; %s; user: %s", processor, kernel, user);
    if (ct_arguments_has(arguments, "verify"))
        return ct_doctor_verify(machine, &style, error);
    g_autoptr(GArray) findings = ct_doctor_run();
    if (style.format != CT_FORMAT_TEXT) {
        print_table(findings, machine, &style);
        return 0;
    }
    print_fact("Processor", processor);
    print_fact("Kernel", kernel);
    print_fact("User", user);
    putchar('\n');
    for (guint i = 0; i < findings->len; i++)
        print_finding((const CtFinding *)findings->data, i);
    return 0;
}

const CtCommand ct_doctor_command = {
    .name = "doctor",
    .topic = "recording",
    .summary = "Say what this machine can and cannot measure, why, and what to change",
    .usage = "[OPTIONS]",
    .examples = "  clocktick doctor\n"
                "  clocktick doctor --verify\n",
    .options = {doctor_options, ct_format_options},
    .run = run_doctor,
};
