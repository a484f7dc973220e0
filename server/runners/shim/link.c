#include "server/runners/shim/link.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "server/runners/lines.h"

// Slurm keeps the lines of different tasks apart only up to 1,024 bytes, and escaping may double a piece.
enum { PIECE_BYTES = 400 };

static void drop_start(Buffer *buffer, size_t length) {
    memmove(buffer->data, buffer->data + length, buffer->length - length);
    buffer_truncate(buffer, buffer->length - length);
}

void link_flush(Link *link) {
    while (link->unsent.length) {
        ssize_t written = write(link->output, link->unsent.data, link->unsent.length);
        if (written < 0 && errno == EAGAIN)
            return;
        drop_start(&link->unsent, written < 0 ? link->unsent.length : (size_t)written);
    }
}

void link_send(Link *link, const Event *event) {
    AUTO_FREE char *text =
        text_format("%d %d %d %d:%s", event->kind, event->replica, event->first, event->second, event->text);
    if (link->member < 0) {
        lines_add(&link->unsent, "event", text);
    } else {
        for (size_t at = 0, length = strlen(text); at < length; at += PIECE_BYTES) {
            AUTO_FREE char *piece = text_format("%d:%.*s", link->member, PIECE_BYTES, text + at);
            lines_add(&link->unsent, at + PIECE_BYTES < length ? "piece" : "last-piece", piece);
        }
    }
    link_flush(link);
}

void link_read(Link *link) {
    char block[1 << 14];
    ssize_t length = read(link->input, block, sizeof block);
    if (length > 0)
        buffer_append(&link->received, block, length);
    else if (length == 0 || errno != EAGAIN)
        link->input = -1;
}

static void take_event(const char *text, Events *events) {
    Event event;
    int kind, length = 0;
    if (sscanf(text, "%d %d %d %d:%n", &kind, &event.replica, &event.first, &event.second, &length) != 4 || !length)
        return;
    event.kind = kind;
    event.text = text_copy(text + length);
    array_push(events, event);
}

static void take_piece(Link *link, const Line *line, Events *events) {
    char *text;
    size_t member = strtoul(line->value, &text, 10);
    if (member >= link->members || *text != ':')
        return;
    buffer_add(&link->pieces[member], text + 1);
    if (line_is(line, "last-piece")) {
        AUTO_FREE char *whole = buffer_detach(&link->pieces[member]);
        take_event(whole, events);
    }
}

// A site's task prolog may print lines of its own, which are passed over.
void link_take(Link *link, Events *events) {
    char *cursor = link->received.data;
    for (Line line; lines_next(&cursor, &line);)
        if (line_is(&line, "event"))
            take_event(line.value, events);
        else if (line_is(&line, "piece") || line_is(&line, "last-piece"))
            take_piece(link, &line, events);
    if (cursor)
        drop_start(&link->received, cursor - link->received.data);
}
