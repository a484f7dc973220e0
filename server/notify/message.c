#include "server/notify/message.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define ZERO_WIDTH_SPACE "\u200b"

enum { LONGEST_DETAIL = 600, LONGEST_WORD = 80, MOST_PARAMETERS = 12 };

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

// Slack takes &, < and > as entities, which rules out its mentions and links, and "mrkdwn": false turns off the rest.
// Services that imitate its hooks read Markdown and @names regardless, so those signs are parted or get a look-alike.
static const char *plain_form(const char *text, const char *at) {
    switch (*at) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '@':
        return "@" ZERO_WIDTH_SPACE;
    case '*':
        return "\u2217";
    case '~':
        return "\u223c";
    case '`':
        return "'";
    case '_': // inside a word, as in val_loss, it is no markup
        return at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]) ? NULL : "\uff3f";
    case ']':
        return at[1] == '(' ? "]" ZERO_WIDTH_SPACE : NULL;
    case '|':
        return at[1] == '|' ? "|" ZERO_WIDTH_SPACE : NULL;
    case ':':
        return at[1] == '/' ? ":" ZERO_WIDTH_SPACE : NULL;
    default:
        return iscntrl((unsigned char)*at) ? " " : NULL;
    }
}

void notice_add_plain(Buffer *out, const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length && is_continuation(text[length]))
        length--;
    AUTO_FREE char *kept = text_slice(text, length);
    for (const char *at = kept; *at; at++) {
        const char *form = plain_form(kept, at);
        buffer_append(out, form ?: at, form ? strlen(form) : 1);
    }
    buffer_add(out, text[length] ? "…" : "");
}

static void add_pair(Buffer *out, const char *name, const json_t *value) {
    AUTO_FREE char *shown = doc_scalar_text(value);
    notice_add_plain(out, name, LONGEST_WORD);
    buffer_add(out, "=");
    notice_add_plain(out, shown ?: "", LONGEST_WORD);
}

static void add_best(Buffer *out, const Notice *notice, const json_t *best) {
    if (!best) {
        buffer_add(out, "No trial has given a result.\n");
        return;
    }
    buffer_add(out, "Best: ");
    add_pair(out, notice->objective, json_object_get(doc_get(best, "values"), notice->objective));
    buffer_format(out, " in trial %s", doc_text(best, "bestTrialName"));
    const json_t *assignments = doc_get(best, "parameterAssignments");
    for (size_t i = 0; i < json_array_size(assignments) && i < MOST_PARAMETERS; i++) {
        const json_t *assignment = json_array_get(assignments, i);
        buffer_add(out, i ? ", " : ", with ");
        add_pair(out, doc_text(assignment, "name"), doc_get(assignment, "value"));
    }
    buffer_add(out, json_array_size(assignments) > MOST_PARAMETERS ? ", …\n" : "\n");
}

json_t *notice_body(const Notice *notice) {
    static const char *const news[] = {[EVENT_SUCCEEDED] = "has succeeded",
                                       [EVENT_FAILED] = "has failed",
                                       [EVENT_STALLED] = "has stalled",
                                       [EVENT_NEW_BEST] = "has a new best trial",
                                       [EVENT_TRIAL_FAILED] = "has a failed trial"};
    // Names of objects are only letters, digits and hyphens.
    AUTO_FREE char *link =
        text_format("%s/#/experiments/%s/%s", notice->service_url, notice->namespace, notice->experiment);
    json_t *best = json_deep_copy(doc_get(notice->status, "currentOptimalTrial"));
    json_object_del(best, "observation");
    json_object_set_new(best, "values", json_deep_copy(doc_get(notice->status, "bestValues")));
    json_auto_t *detail = doc_string(notice->detail);
    AUTO_BUFFER Buffer text = {0};
    buffer_format(&text, "Experiment %s/%s %s%s%s.\n", notice->namespace, notice->experiment, news[notice->event],
                  notice->trial ? ", " : "", notice->trial ?: "");
    if (detail) {
        notice_add_plain(&text, json_string_value(detail), LONGEST_DETAIL);
        buffer_add(&text, "\n");
    }
    add_best(&text, notice, best);
    buffer_add(&text, link);
    return json_pack("{ss ss ss so sb so ss ss ss* sO* so*}", "id", notice->id, "event",
                     notify_event_names[notice->event], "time", clock_text(notice->time).text, "text",
                     doc_string(text.data), "mrkdwn", false, "link", doc_string(link), "namespace", notice->namespace,
                     "experiment", notice->experiment, "trial", notice->trial, "message", detail, "best", best);
}
