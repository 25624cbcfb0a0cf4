#include "base/error.h"
#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/help/completion.h"
#include "cli/help/manual.h"
#include "cli/help/topics.h"
#include "render/markdown.h"
#include "render/prose.h"

enum {
    MOST_SECTIONS_LISTED = 12,
    HEADING_WEIGHT = 10, /* a word in a heading is worth this many mentions */
};

static const CtOption options[] = {
    {"reference", 0, NULL, "Print every command's options, as Markdown"},
    {"man-pages", 0, "DIR", "Write the man pages to this folder"},
    {"complete", 0, "LINE", NULL},
    {0},
};

/* Of the heading that `text` starts with. */
static char *title_of(const char *text)
{
    text += strspn(text, "# ");
    return g_strndup(text, strcspn(text, "\n"));
}

static void print_overview(void)
{
    g_autoptr(CtManual) manual = ct_manual_of(NULL);
    for (const CtTopic *topic = ct_topics; topic->name; topic++) {
        g_autofree char *title = title_of(topic->text);
        bool starts_group = topic == ct_topics || topic->is_internal != topic[-1].is_internal;
        const char *group = topic->is_internal ? "Topics on how it works" : "Topics";
        CtManualEntry entry = {g_strdup(topic->name), .help = g_intern_string(title),
                               .heading = starts_group ? group : NULL};
        g_array_append_val(manual->entries, entry);
    }
    ct_manual_print_help(manual);
    CtStyle style = ct_manual_style();
    putchar('\n');
    ct_render_paragraph(
        "",
        "'clocktick COMMAND --help' lists a command's options. 'clocktick help TOPIC' shows a "
        "topic, or searches them all. If you are new, start with 'clocktick help tutorial'.",
        &style, stdout);
}

static void print_topic(const CtTopic *topic)
{
    CtStyle style = ct_manual_style();
    ct_render_markdown(topic->text, &style, stdout);
    g_autofree char *more = g_strdup_printf("'clocktick %s --help' lists the options.", topic->name);
    if (ct_command_find(topic->name, NULL)) {
        putchar('\n');
        ct_render_paragraph("", more, &style, stdout);
    }
}

typedef struct {
    const CtTopic *topic;
    const char *start; /* at its heading */
    unsigned score;
    bool is_titled; /* its heading has every word */
} Section;

/* Only at the start of a word, so that "mpi" is not in "compile". */
static unsigned count_mentions(const char *text, const char *word)
{
    unsigned count = 0;
    for (const char *at = text; *word && (at = strcasestr(at, word)); at++)
        count += at == text || !g_ascii_isalnum(at[-1]);
    return count;
}

/* 0 unless it has every word. */
static unsigned score(const char *text, char *const *words)
{
    g_autofree char *heading = title_of(text);
    unsigned total = 0;
    for (; *words; words++) {
        unsigned mentions = count_mentions(text, *words);
        if (mentions == 0)
            return 0;
        total += mentions + HEADING_WEIGHT * count_mentions(heading, *words);
    }
    return total;
}

static int best_first(const void *a, const void *b)
{
    const Section *one = a, *other = b;
    return other->is_titled - one->is_titled ?: (int)other->score - (int)one->score;
}

static GArray *search(char *const *words)
{
    GArray *sections = g_array_new(false, false, sizeof(Section));
    for (const CtTopic *topic = ct_topics; topic->name; topic++) {
        for (const char *start = topic->text, *end; *start; start = end + (*end != '\0')) {
            end = strstr(start, "\n#") ?: strchr(start, '\0');
            g_autofree char *text = g_strndup(start, end - start);
            g_autofree char *heading = title_of(text);
            Section section = {topic, start, score(text, words), score(heading, words) > 0};
            if (section.score > 0)
                g_array_append_val(sections, section);
        }
    }
    g_array_sort(sections, best_first);
    return sections;
}

/* With its subsections. */
static void print_section(const Section *section, const CtStyle *style)
{
    size_t level = strspn(section->start, "#");
    const char *end = section->start;
    do
        end = strstr(end + 1, "\n#");
    while (end && strspn(end + 1, "#") > level);
    g_autofree char *text =
        g_strndup(section->start, end ? (size_t)(end - section->start) : strlen(section->start));
    ct_render_markdown(text, style, stdout);
    putchar('\n');
}

static void print_sections(const GArray *sections, const char *typed)
{
    CtStyle style = ct_manual_style();
    const Section *best = &g_array_index(sections, Section, 0);
    if (best->is_titled)
        print_section(best, &style);
    g_autofree char *opening =
        g_strdup_printf(best->is_titled ? "The topics that speak of '%s':"
                                        : "No topic is called '%s', but these speak of it:",
                        typed);
    ct_render_paragraph("", opening, &style, stdout);
    putchar('\n');
    for (guint i = 0; i < MIN(sections->len, MOST_SECTIONS_LISTED); i++) {
        const Section *section = &g_array_index(sections, Section, i);
        g_autofree char *lead = g_strdup_printf("  clocktick help %-16s ", section->topic->name);
        g_autofree char *title = title_of(section->start);
        ct_render_paragraph(lead, title, &style, stdout);
    }
    if (sections->len > MOST_SECTIONS_LISTED)
        printf("  and %u more sections.\n", sections->len - MOST_SECTIONS_LISTED);
}

/* A topic, or else a command, or else a search. */
static bool answer(char *const *words, GError **error)
{
    g_autofree char *typed = g_strjoinv(" ", (char **)words);
    g_autofree char *name = g_strdelimit(g_ascii_strdown(typed, -1), " ", '-');
    CtSuggestion suggestion = {.typed = name};
    for (const CtTopic *topic = ct_topics; topic->name; topic++) {
        if (g_str_equal(name, topic->name)) {
            print_topic(topic);
            return true;
        }
        ct_suggestion_offer(&suggestion, topic->name);
    }
    const CtCommand *command = ct_command_find(name, NULL);
    g_autoptr(CtManual) manual = command ? ct_manual_of(command) : NULL;
    g_autoptr(GArray) sections = search(words);
    if (manual)
        ct_manual_print_help(manual);
    else if (sections->len > 0)
        print_sections(sections, typed);
    if (manual || sections->len > 0)
        return true;
    for (const CtCommand *const *other = ct_commands; *other; other++)
        ct_suggestion_offer(&suggestion, (*other)->name);
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    return ct_fail(error, CT_ERROR_USAGE,
                   "nothing in the manual speaks of '%s'.%s 'clocktick help' lists the topics.", typed,
                   sentence);
}

static int run_help(const CtArguments *arguments, GError **error)
{
    char *const *words = ct_arguments_operands(arguments);
    if (ct_arguments_has(arguments, "complete"))
        ct_completion_print(ct_arguments_value(arguments, "complete", NULL), words[0] ?: "");
    else if (ct_arguments_has(arguments, "reference"))
        ct_manuals_print_markdown(stdout);
    else if (ct_arguments_has(arguments, "man-pages"))
        ct_manuals_write_man_pages(ct_arguments_value(arguments, "man-pages", NULL), error);
    else if (words[0])
        answer(words, error);
    else
        print_overview();
    return 0;
}

const CtCommand ct_help_command = {
    .name = "help",
    .summary = "Show a topic of the manual or a command's options, or search for words",
    .usage = "[TOPIC | COMMAND | WORDS...]",
    .examples = "  clocktick help phases\n"
                "  clocktick help bandwidth\n"
                "  clocktick help frame pointers\n",
    .options = {options},
    .run = run_help,
};
