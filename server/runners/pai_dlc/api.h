// Signed requests to PAI-DLC's API, version 2020-12-03. Except where it says pure, for the runner's loop.
#pragma once

#include "base/transfers.h"
#include "server/config/config.h"

#define DLC_JOBS "/api/v1/jobs"

typedef struct DlcApi DlcApi;
typedef struct DlcCall DlcCall;

typedef enum {
    DLC_DONE,
    // The request had no effect, and may succeed later:
    DLC_BUSY,    // throttled, out of quota, or not reached
    DLC_DENIED,  // for its credentials or their rights
    DLC_UNKNOWN, // it may have had its effect: the reply was lost, or the server failed
    DLC_MISSING, // there is no such thing
    DLC_REFUSED,
} DlcOutcome;

// Borrowed for the length of the call.
typedef struct {
    DlcOutcome outcome;
    const json_t *body;
    const char *trouble; // for the user; NULL with DLC_DONE
    Micros time;         // by the cloud's clock, to the second
    Micros retry_after;  // 0 unless the cloud said
} DlcReply;

typedef struct {
    const char *action, *method, *path;
    const json_t *query; // {name: text}, with the names in order; may be NULL
    const json_t *body;  // may be NULL
    void (*done)(void *argument, const DlcReply *reply);
    void *argument;
} DlcRequest;

// Pure, but for reading the environment. The URL, with no slash at its end, for the caller to free.
char *dlc_endpoint(const Config *config, Error *error);
// Whether the environment has an access key.
bool dlc_check_credentials(Error *error);
// Pure. What an HTTP status and the reply's Code and Message mean.
DlcOutcome dlc_classify(long status, const char *code, const char *message);

// From any thread.
DlcApi *dlc_api_new(const Config *config, Loop *loop, Error *error);
// Once every call has ended or been cancelled.
void dlc_api_free(DlcApi *api);

// `done` runs in a later turn of the loop. *slot holds the call until then, and must stay where it is.
void dlc_call(DlcApi *api, DlcCall **slot, const DlcRequest *request);
// `done` does not run. *slot may be NULL.
void dlc_cancel(DlcCall **slot);
// DLC_JOBS/JOB, followed by `rest`, for the caller to free.
char *dlc_job_path(const char *job, const char *rest);
// Percent-encoded, for the caller to free.
char *dlc_escape(const char *text);
