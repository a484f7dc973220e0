#include "server/collectors/echoes.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum { LONGEST_WARNING = 20 }; // lines

// Where `FILE:LINE: SomeWarning: ` starts, or NULL. A progress bar may stand before it on the line.
static const char *find_warning(const char *line) {
    for (const char *word = line; (word = strstr(word, "Warning: ")); word++) {
        const char *at = word;
        while (at > line && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
            at--;
        if (at - line < 4 || at[-1] != ' ' || at[-2] != ':' || !isdigit((unsigned char)at[-3]))
            continue;
        for (at -= 3; at > line && isdigit((unsigned char)*at);)
            at--;
        if (*at == ':')
            return at;
    }
    return NULL;
}

// Launchers put the same prefix, such as `[rank0]:`, before all of a traceback's lines, so only columns tell.
static int frame_indent(const char *line) {
    const char *file = strstr(line, "File \"");
    return file && strstr(file, "\", line ") ? (int)(file - line) + 2 : 0;
}

static bool is_indented_to(const char *line, size_t length, size_t column) {
    return length > column && line[column - 1] == ' ' && line[column - 2] == ' ';
}

size_t echoes_pass(Echoes *echoes, const char *line, size_t length) {
    Echoes before = *echoes;
    *echoes = (Echoes){.frame_indent = frame_indent(line)};
    if (echoes->frame_indent)
        return length;
    if (before.frame_indent && is_indented_to(line, length, before.frame_indent)) {
        *echoes = before; // a statement may take several lines
        return 0;
    }
    echoes->in_panel = before.in_panel ? strstr(line, "│") != NULL : strstr(line, "─ Traceback (most recent") != NULL;
    if (echoes->in_panel)
        return 0;
    const char *warning = find_warning(line);
    if (warning) {
        echoes->warning_lines = LONGEST_WARNING;
        return warning - line;
    }
    if (before.warning_lines && length > 2 && strspn(line, " ") == 2)
        return 0;
    echoes->warning_lines = before.warning_lines - (before.warning_lines > 0);
    return length;
}

json_t *echoes_to_json(const Echoes *echoes) {
    if (!echoes->warning_lines && !echoes->frame_indent && !echoes->in_panel)
        return NULL;
    return json_pack("{si si si}", "warningLines", echoes->warning_lines, "frameIndent", echoes->frame_indent,
                     "inPanel", echoes->in_panel);
}

Echoes echoes_from_json(const json_t *saved) {
    return (Echoes){(int)doc_integer(saved, "warningLines", 0), (int)doc_integer(saved, "frameIndent", 0),
                    (int)doc_integer(saved, "inPanel", 0)};
}
