#include "server/cli/table.h"

#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "server/cli/print.h"

enum { GAP = 2 };

static int columns_taken(const char *text) {
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    int width = 0;
    wchar_t character;
    for (int length; (length = mbtowc(&character, text, MB_CUR_MAX)) > 0; text += length)
        width += abs(wcwidth(character));
    uselocale(before);
    return width;
}

void table_add(Table *table, const char *text) {
    char *cell = print_safe_line(text && *text ? text : "-");
    array_push(&table->cells, cell);
    if (table->column == table->widths.count)
        array_push(&table->widths, 0);
    int *widest = &table->widths.items[table->column++], width = columns_taken(cell);
    *widest = width > *widest ? width : *widest;
}

void table_end_row(Table *table) {
    array_push(&table->cells, NULL);
    table->column = 0;
}

static void drop_rows(Table *table) {
    array_each (cell, &table->cells)
        free(*cell);
    array_free(&table->cells);
}

void table_print(Table *table) {
    size_t column = 0;
    array_each (cell, &table->cells) {
        if (*cell) {
            printf("%s%*s", *cell, cell[1] ? table->widths.items[column++] + GAP - columns_taken(*cell) : 0, "");
        } else {
            putchar('\n');
            column = 0;
        }
    }
    fflush(stdout);
    drop_rows(table);
}

void table_free(Table *table) {
    drop_rows(table);
    array_free(&table->widths);
}
