#include "server/runners/kubernetes/log_copy.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "server/runners/kubernetes/log_splice.h"

#define FETCH_INTERVAL (10 * SECOND)
#define REFOLLOW_DELAY (3 * SECOND)  // a stream ends with its container, which the pod's status shows a little later
#define STREAM_PATIENCE (5 * SECOND) // for a stream's last bytes, as its pod may be gone before a new request
#define LONGEST_REFOLLOW_DELAY (30 * SECOND)
// Some kubelets' streams go silent for good when the log is rotated. A new request reads the new file from its start.
#define LONGEST_SILENCE (60 * SECOND)
// How long a pod's status may take to show that its container was restarted. Until then we could get the next run's
// log.
#define STATUS_LAG (60 * SECOND)
enum { MOST_REFUSALS = 8 };

struct LogCopy {
    LogCopier *copier;
    char *url, *path, *position_path, *gap_path;
    Task *on_complete;
    void *argument;
    LogState state;
    bool following, followed_to_end, is_last_request, reply_began, complete;
    Call *call;
    LoopTimer *timer;
    Micros backoff, refollow_delay, request_time, heard_time;
    Micros may_have_ended_until; // after a stream that ended by itself
    int refusals;
    LogSplice splice;
    Error write_error;
};

static void request(void *argument);

static void end_stream(LogCopy *copy) {
    copy->copier->streams -= copy->following;
    copy->following = false;
}

static void halt(LogCopy *copy) {
    api_cancel(&copy->call);
    end_stream(copy);
    loop_cancel_timer(copy->copier->loop, &copy->timer);
}

static void complete(LogCopy *copy, const char *failure) {
    halt(copy);
    FILE *file = failure ? fopen(copy->path, "ae") : NULL;
    if (file) {
        fprintf(file, "\ntrimpot: the rest of the pod's log could not be read: %s\n", failure);
        fclose(file);
    }
    copy->complete = true;
    copy->on_complete(copy->argument);
}

// A file, so that it outlasts the service.
static void note_gap(LogCopy *copy) {
    AUTO_CLOSE int mark = open(copy->gap_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    copy->splice.lost_anchor = false;
}

bool log_copy_has_gap(const LogCopy *copy) {
    return access(copy->gap_path, F_OK) == 0;
}

static bool on_bytes(void *argument, const char *bytes, size_t length) {
    LogCopy *copy = argument;
    copy->reply_began = true;
    copy->heard_time = clock_steady();
    bool written = log_splice_feed(&copy->splice, bytes, length, &copy->write_error);
    if (written && copy->splice.lost_anchor)
        note_gap(copy);
    return written;
}

static void renew_if_silent(void *argument) {
    LogCopy *copy = argument;
    Micros left = copy->heard_time + LONGEST_SILENCE - clock_steady();
    if (left > 0)
        loop_set_timer(copy->copier->loop, &copy->timer, left, renew_if_silent, copy);
    else
        request(copy);
}

static void on_done(void *argument, const Reply *reply) {
    LogCopy *copy = argument;
    bool followed = copy->following;
    end_stream(copy);
    const char *failure = copy->write_error.code ? copy->write_error.message
                          : reply->message       ? reply->message
                                                 : copy->splice.remark.data;
    if (followed && copy->write_error.code != ERROR_CONFLICT)
        copy->followed_to_end = !failure;
    if (followed && !failure)
        copy->may_have_ended_until = clock_steady() + STATUS_LAG;
    if (copy->is_last_request && !failure && copy->splice.seeking && !copy->followed_to_end) // the new file is empty
        note_gap(copy);
    if (copy->state == LOG_GONE || (copy->is_last_request && (!failure || reply->status == 404))) {
        complete(copy, NULL);
        return;
    }
    // An API server that is away will be back. A node that does not answer may not be, and a 400 means that the node
    // has removed the container.
    bool removed = reply->status == 400;
    if (copy->is_last_request && (reply->status || copy->reply_began) &&
        ++copy->refusals >= (removed ? 2 : MOST_REFUSALS)) {
        complete(copy, removed && copy->followed_to_end ? NULL : failure);
        return;
    }
    if (!failure)
        copy->backoff = 0;
    bool lasted = clock_steady() - copy->request_time > LONGEST_REFOLLOW_DELAY;
    copy->refollow_delay = MIN(MAX(lasted ? 0 : 2 * copy->refollow_delay, REFOLLOW_DELAY), LONGEST_REFOLLOW_DELAY);
    Micros delay = failure                    ? api_backoff(&copy->backoff)
                   : copy->state > LOG_PAUSED ? 0
                   : followed                 ? copy->refollow_delay
                                              : FETCH_INTERVAL;
    loop_set_timer(copy->copier->loop, &copy->timer, delay, request, copy);
}

static void request(void *argument) {
    LogCopy *copy = argument;
    halt(copy);
    if (copy->state == LOG_GONE)
        complete(copy, NULL);
    if (copy->state == LOG_GONE || copy->state == LOG_PAUSED)
        return;
    copy->is_last_request = copy->state != LOG_RUNNING;
    copy->following = !copy->is_last_request && copy->copier->streams < copy->copier->most_streams;
    copy->copier->streams += copy->following;
    copy->write_error.code = ERROR_NONE;
    copy->reply_began = false;
    copy->request_time = copy->heard_time = clock_steady();
    if (copy->following)
        renew_if_silent(copy);
    Micros since = log_splice_begin(&copy->splice, copy->path, copy->position_path);
    copy->splice.needs_anchor = !copy->is_last_request && clock_steady() < copy->may_have_ended_until;
    AUTO_FREE char *path = text_format("%s%s%s%s%s", copy->url, copy->following ? "&follow=true" : "",
                                       copy->state == LOG_PREVIOUS ? "&previous=true" : "", since ? "&sinceTime=" : "",
                                       since ? clock_text(since).text : "");
    api_call(copy->copier->api, &copy->call,
             &(CallRequest){
                 .path = path, .receive = on_bytes, .done = on_done, .argument = copy, .endless = copy->following});
}

void log_copy_set_state(LogCopy *copy, LogState state) {
    if (copy->complete || state == copy->state)
        return;
    copy->state = state;
    if (copy->following && state > LOG_PAUSED) {
        loop_set_timer(copy->copier->loop, &copy->timer, STREAM_PATIENCE, request, copy);
    } else if (!copy->following && !(copy->call && state == LOG_GONE)) {
        request(copy);
    }
}

bool log_copy_is_complete(const LogCopy *copy) {
    return copy->complete;
}

LogCopy *log_copy_new(LogCopier *copier, const LogSource *source) {
    LogCopy *copy = NEW(LogCopy);
    *copy = (LogCopy){.copier = copier,
                      .url = text_format("/api/v1/namespaces/%s/pods/%s/log?container=%s&timestamps=true",
                                         source->namespace, source->pod, source->container),
                      .path = text_format("%s/logs/%s.log", source->attempt_folder, source->name),
                      .position_path = text_format("%s/%s.position", source->attempt_folder, source->name),
                      .gap_path = text_format("%s/%s.gap", source->attempt_folder, source->name),
                      .on_complete = source->on_complete,
                      .argument = source->argument,
                      .state = LOG_PAUSED};
    return copy;
}

void log_copy_free(LogCopy *copy) {
    if (!copy)
        return;
    halt(copy);
    log_splice_free(&copy->splice);
    free(copy->url);
    free(copy->path);
    free(copy->position_path);
    free(copy->gap_path);
    free(copy);
}
