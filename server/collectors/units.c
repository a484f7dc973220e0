#include "server/collectors/units.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define UNIT_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ%/"

enum { LONGEST_SYMBOL = 3 };

// After a space, only these are units, and not the line's next word. Each row spells one unit in several ways.
static const char *const known[][6] = {
    {"ns"},
    {"us"},
    {"ms", "msec"},
    {"s", "sec", "secs", "second", "seconds"},
    {"min", "mins", "minute", "minutes"},
    {"h", "hr", "hrs", "hour", "hours"},
    {"days", "day"},
    {"B", "byte", "bytes"},
    {"KB", "kB"},
    {"MB"},
    {"GB"},
    {"TB"},
    {"KiB"},
    {"MiB"},
    {"GiB"},
    {"TiB"},
    {"%"},
    {"it/s"},
    {"s/it"},
    {"ms/step"},
    {"s/step"},
};

static const char *usual_spelling(const char *text) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_index(text, known[i]) >= 0)
            return known[i][0];
    return NULL;
}

Unit unit_after_number(const char *rest) {
    bool apart = *rest == ' ';
    rest += apart;
    bool micro = text_starts_with(rest, "µ") || text_starts_with(rest, "μ"); // the sign, and the Greek letter
    rest += micro ? strlen("µ") : 0;
    size_t length = strspn(rest, UNIT_CHARACTERS);
    const char *end = rest + length;
    bool is_name = isdigit((unsigned char)*end) || *end == '_' || end[strspn(end, " ")] == '=' || *end == ':';
    Unit unit = {{micro ? 'u' : 0}};
    if (!length || is_name || micro + length >= sizeof unit.text)
        return (Unit){0};
    memcpy(unit.text + micro, rest, length);
    const char *usual = usual_spelling(unit.text);
    // A message may follow a value that a bar has left without a line end.
    bool is_word = apart || *rest == '/' || (isupper((unsigned char)*rest) && length > LONGEST_SYMBOL);
    return usual || is_word ? unit_from_text(usual) : unit;
}

bool unit_starts_compound(const char *rest) {
    size_t length = text_starts_with(rest, "min") ? strlen("min") : *rest && strchr("dhm", *rest);
    const char *number = rest + length + (length && rest[length] == ' ');
    const char *end = number + strspn(number, "0123456789.");
    return length && end > number && *end && strchr("hms", *end);
}

Unit unit_from_text(const char *text) {
    Unit unit = {0};
    if (text)
        memcpy(unit.text, text, strnlen(text, sizeof unit.text - 1));
    unit.text[strspn(unit.text, UNIT_CHARACTERS)] = '\0';
    return unit;
}

bool units_equal(Unit first, Unit second) {
    return strcmp(first.text, second.text) == 0;
}
