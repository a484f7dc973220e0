// One request on one libcurl handle: what single requests and watches share.
#pragma once

#include <curl/curl.h>

#include "base/clock.h"
#include "server/cli/request.h"

typedef struct {
    const Client *client;
    CURL *curl;
    Request request;
    struct curl_slist *headers;
    Buffer refusal;   // the body of a reply that is no success
    int sink_errno;   // why the sink stopped, or 0
    Micros note_time; // when to say that no answer has come; 0 once that is said
    char detail[CURL_ERROR_SIZE];
} Transfer;

// Readies `curl`. The transfer stays where it is until it is freed.
void transfer_prepare(Transfer *transfer, const Client *client, CURL *curl, const Request *request);
// Judges a transfer that has ended.
bool transfer_conclude(Transfer *transfer, CURLcode result, Error *error);
void transfer_free(Transfer *transfer);
