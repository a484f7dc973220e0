#include "server/api/csv.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

static bool could_be_formula(const char *text) {
    char first = text[strspn(text, " ")];
    return first && strchr("=+-@\t\r\n", first) && !number_parse(text, &(double){0});
}

static void write_cell(Buffer *out, const char *text) {
    // Where the decimal mark is a comma, spreadsheets split at semicolons.
    const char *quote = strpbrk(text, ",;\t\"\r\n") ? "\"" : "";
    AUTO_FREE char *doubled = text_replace(text, "\"", "\"\"");
    buffer_format(out, "%s%s%s%s", quote, could_be_formula(text) ? "'" : "", doubled, quote);
}

void csv_write_row(Buffer *out, const json_t *cells) {
    size_t i;
    json_t *cell;
    json_array_foreach (cells, i, cell) {
        AUTO_FREE char *text = json_is_object(cell) ? doc_to_json(cell) : doc_scalar_text(cell);
        buffer_add(out, i ? "," : "");
        write_cell(out, text ?: "");
    }
    buffer_add(out, "\r\n");
}
