// Creates an attempt's job once.
//
// CreateJob takes no idempotency token. So the file pai-dlc-job is made before the first request, and gets the job's id
// once that is known. Whenever a request may have had its effect, we look for the job by its name, and ask again only
// when it has stayed away for several times as long as the cloud takes to show a change.
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/runners/pai_dlc/attempt.h"
#include "server/runners/pai_dlc/submission.h"

enum { PAGE_SIZE = 50, DELAYS_UNTIL_SURE = 4, LONGEST_ID = 256 };

static const Micros CLOCK_SLACK = 3600 * SECOND;

static char *note_path(const DlcAttempt *attempt) {
    return text_format("%s/pai-dlc-job", attempt->run->attempt_folder);
}

static void become_unsure(DlcAttempt *attempt) {
    attempt->unsure_until = clock_steady() + DELAYS_UNTIL_SURE * attempt->cloud->delay;
}

void dlc_creation_recall(DlcAttempt *attempt) {
    AUTO_FREE char *path = note_path(attempt);
    AUTO_BUFFER Buffer note = {.limit = LONGEST_ID};
    Error error;
    if (file_read(path, &note, &error) || error.code != ERROR_NOT_FOUND)
        become_unsure(attempt);
    attempt->job_id = note.length ? buffer_detach(&note) : NULL;
}

static void take_job(DlcAttempt *attempt, const char *id) {
    AUTO_FREE char *path = note_path(attempt), *message = text_format("PAI-DLC job %s is submitted", id);
    file_write_atomically(path, id, strlen(id), &(Error){0}); // failing that, it is found by its name
    attempt->job_id = text_copy(id);
    attempt->setbacks = 0;
    dlc_attempt_say(attempt, message);
    dlc_attempt_wait(attempt, 0);
}

static void on_created(void *argument, const DlcReply *reply) {
    DlcAttempt *attempt = argument;
    const char *id = reply->outcome == DLC_DONE ? doc_text(reply->body, "JobId") : NULL;
    if (id && *id) {
        take_job(attempt, id);
    } else if (reply->outcome == DLC_REFUSED || reply->outcome == DLC_MISSING) {
        dlc_attempt_refuse(attempt, reply->trouble);
    } else {
        if (reply->outcome == DLC_DONE || reply->outcome == DLC_UNKNOWN)
            become_unsure(attempt);
        dlc_attempt_back_off(attempt, reply);
    }
}

static void create(DlcAttempt *attempt) {
    AUTO_FREE char *path = note_path(attempt);
    Error error;
    if (access(path, F_OK) != 0 && !file_write_atomically(path, "", 0, &error))
        dlc_attempt_back_off(attempt, &(DlcReply){.trouble = error.message});
    else
        dlc_call(attempt->cloud->api, &attempt->call,
                 &(DlcRequest){"CreateJob", "POST", DLC_JOBS, NULL, attempt->submission, on_created, attempt});
}

static void search(DlcAttempt *attempt);

static void on_page(void *argument, const DlcReply *reply) {
    DlcAttempt *attempt = argument;
    if (reply->outcome != DLC_DONE) {
        dlc_attempt_back_off(attempt, reply);
        return;
    }
    const json_t *jobs = doc_get(reply->body, "Jobs");
    size_t i;
    json_t *job;
    json_array_foreach (jobs, i, job) // the API also gives those whose names only contain it
        if (json_equal(doc_get(job, "DisplayName"), doc_get(attempt->submission, "DisplayName")) &&
            doc_text(job, "JobId")) {
            take_job(attempt, doc_text(job, "JobId"));
            return;
        }
    if (json_array_size(jobs) && (int64_t)attempt->page * PAGE_SIZE < doc_integer(reply->body, "TotalCount", 0)) {
        attempt->page++;
        search(attempt);
    } else if (attempt->search_start >= attempt->unsure_until) {
        attempt->unsure_until = 0;
        dlc_attempt_wait(attempt, 0);
    } else {
        dlc_attempt_say(attempt, "Looking for a PAI-DLC job whose creation was not confirmed");
        dlc_attempt_wait(attempt, attempt->cloud->interval);
    }
}

static void search(DlcAttempt *attempt) {
    // Without a StartTime, the API looks back a week.
    json_auto_t *query =
        json_pack("{sO so so ss sO}", "DisplayName", doc_get(attempt->submission, "DisplayName"), "PageNumber",
                  json_sprintf("%d", attempt->page), "PageSize", json_sprintf("%d", PAGE_SIZE), "StartTime",
                  clock_text(attempt->run->first_start - CLOCK_SLACK).text, "WorkspaceId",
                  doc_get(attempt->submission, "WorkspaceId"));
    dlc_call(attempt->cloud->api, &attempt->call,
             &(DlcRequest){"ListJobs", "GET", DLC_JOBS, query, .done = on_page, .argument = attempt});
}

void dlc_creation_step(DlcAttempt *attempt) {
    Error error;
    if (!attempt->submission && !(attempt->submission = dlc_submission(attempt->cloud->config, attempt->run, &error))) {
        dlc_attempt_refuse(attempt, error.message);
    } else if (attempt->unsure_until) {
        attempt->search_start = clock_steady();
        attempt->page = 1;
        search(attempt);
    } else if (dlc_attempt_must_end(attempt)) {
        dlc_attempt_conclude(attempt);
    } else {
        create(attempt);
    }
}
