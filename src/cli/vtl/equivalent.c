#include "cli/vtl/equivalent.h"

#include "base/text.h"
#include "cli/terminal/messages.h"

CtEquivalent ct_equivalent_start(const CtCommand *command)
{
    CtEquivalent equivalent = {command, g_ptr_array_new_null_terminated(1, g_free, TRUE)};
    ct_equivalent_add(&equivalent, command->name, NULL);
    return equivalent;
}

void ct_equivalent_clear(CtEquivalent *equivalent)
{
    g_clear_pointer(&equivalent->arguments, ct_arguments_free);
    g_clear_pointer(&equivalent->words, g_ptr_array_unref);
}

void ct_equivalent_add(CtEquivalent *equivalent, ...)
{
    va_list words;
    va_start(words, equivalent);
    for (const char *word; (word = va_arg(words, const char *));)
        g_ptr_array_add(equivalent->words, g_strdup(word));
    va_end(words);
}

void ct_equivalent_say(const CtEquivalent *equivalent)
{
    g_autoptr(GString) text = g_string_new("clocktick");
    for (guint i = 0; i < equivalent->words->len; i++) {
        g_autofree char *word = ct_text_shell_word(equivalent->words->pdata[i]);
        g_string_append_printf(text, " %s", word);
    }
    ct_say("equivalent: %s", text->str);
}

bool ct_equivalent_parse(CtEquivalent *equivalent, GError **error)
{
    ct_equivalent_say(equivalent);
    equivalent->arguments = ct_arguments_parse(equivalent->command, equivalent->words->len,
                                               (char **)equivalent->words->pdata, error);
    return equivalent->arguments != NULL;
}
