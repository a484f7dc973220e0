// Requests carry Alibaba Cloud's V3 signature, ACS3-HMAC-SHA256.
#include "server/runners/pai_dlc/api.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <string.h>
#include <sys/param.h>

#include "base/schema.h"
#include "base/text.h"

#define ALGORITHM "ACS3-HMAC-SHA256"
#define KEY_ID "ALIBABA_CLOUD_ACCESS_KEY_ID"
#define KEY_SECRET "ALIBABA_CLOUD_ACCESS_KEY_SECRET"
#define SECURITY_TOKEN "ALIBABA_CLOUD_SECURITY_TOKEN"
#define REGION "ALIBABA_CLOUD_REGION_ID"

enum { DIGEST_BYTES = 32, MOST_CONNECTIONS = 8, TIMEOUT_SECONDS = 60, LARGEST_REPLY = 64 << 20 };

struct DlcApi {
    Loop *loop;
    Transfers *transfers;
    char *endpoint, *key_id, *key_secret, *security_token;
};

struct DlcCall {
    DlcApi *api;
    DlcCall **slot;
    DlcRequest request; // only `action`, `done` and `argument` last
    CURL *curl;
    struct curl_slist *headers;
    Buffer body, reply;
};

typedef struct {
    char text[2 * DIGEST_BYTES + 1];
} Hex;

// Without the white space that a file of variables may leave; NULL if nothing is left.
static char *variable(const char *name) {
    const char *value = getenv(name) ?: "";
    value += strspn(value, " \t\r\n");
    return *value ? text_slice(value, strcspn(value, " \t\r\n")) : NULL;
}

static bool is_made_of(const char *text, const char *characters) {
    return *text && !text[strspn(text, characters)];
}

char *dlc_endpoint(const Config *config, Error *error) {
    const char *given = doc_text(config->document, "paiDlc.endpoint");
    if (!given) {
        AUTO_FREE char *region = text_copy(doc_text(config->document, "paiDlc.region")) ?: variable(REGION);
        if (region && is_made_of(region, "abcdefghijklmnopqrstuvwxyz0123456789-"))
            return text_format("https://pai-dlc.%s.aliyuncs.com", region);
        error_fill(error, ERROR_INVALID, "",
                   "the pai-dlc runner needs a region such as cn-hangzhou, in the configuration's paiDlc.region or "
                   "in " REGION);
        return NULL;
    }
    bool plain = text_starts_with(given, "http://");
    const char *start = plain || text_starts_with(given, "https://") ? strstr(given, "//") + 2 : given;
    AUTO_FREE char *host = text_slice(start, strlen(start) - text_ends_with(start, "/"));
    if (!is_made_of(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.:[]"))
        error_fill(error, ERROR_INVALID, "", "the configuration's paiDlc.endpoint must be a host, with no path");
    else if (plain && !text_starts_with(host, "127.0.0.1:"))
        error_fill(error, ERROR_INVALID, "", "the configuration's paiDlc.endpoint may use http only at 127.0.0.1");
    else
        return text_format("%s://%s", plain ? "http" : "https", host);
    return NULL;
}

bool dlc_check_credentials(Error *error) {
    AUTO_FREE char *id = variable(KEY_ID), *secret = variable(KEY_SECRET);
    return (id && secret) || error_set(error, ERROR_INVALID,
                                       "the pai-dlc runner needs " KEY_ID " and " KEY_SECRET
                                       " in the service's environment, and " SECURITY_TOKEN " for an STS key");
}

static bool mentions(const char *text, const char *const *parts) {
    while (*parts && !strcasestr(text, *parts))
        parts++;
    return *parts;
}

// The gateway's codes are the same for all of Alibaba's APIs, and several come with a status that misleads. PAI-DLC
// lists none for a lack of quota or stock, so those are known by their words.
DlcOutcome dlc_classify(long status, const char *code, const char *message) {
    AUTO_FREE char *said = text_format("%s %s", code, message);
    if (status >= 200 && status < 300)
        return DLC_DONE;
    if (status == 429 || text_starts_with(code, "Throttling"))
        return DLC_BUSY;
    if (status >= 500 || status == 408 || text_equal(code, "SignatureNonceUsed"))
        return DLC_UNKNOWN;
    if (mentions(said, CHOICES("quota", "stock", "resource")) &&
        mentions(said, CHOICES("exceed", "insufficient", "not enough", "NotEnough", "NoStock", "out of stock")))
        return DLC_BUSY;
    if (status == 401 || status == 403 || !*code ||
        mentions(code,
                 CHOICES("AccessKey", "SecurityToken", "Signature", "InvalidTimeStamp", "Forbidden", "NoPermission")))
        return DLC_DENIED;
    return status == 404 || mentions(code, CHOICES("NotFound", "NotExist")) ? DLC_MISSING : DLC_REFUSED;
}

DlcApi *dlc_api_new(const Config *config, Loop *loop, Error *error) {
    char *endpoint = dlc_check_credentials(error) ? dlc_endpoint(config, error) : NULL;
    if (!endpoint)
        return NULL;
    return memory_copy(&(DlcApi){loop, transfers_new(loop, MOST_CONNECTIONS), endpoint, variable(KEY_ID),
                                 variable(KEY_SECRET), variable(SECURITY_TOKEN)},
                       sizeof(DlcApi));
}

void dlc_api_free(DlcApi *api) {
    transfers_free(api->transfers);
    free(api->endpoint);
    free(api->key_id);
    free(api->key_secret);
    free(api->security_token);
    free(api);
}

char *dlc_escape(const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0), *copy = text_copy(escaped);
    curl_free(escaped);
    return copy;
}

char *dlc_job_path(const char *job, const char *rest) {
    AUTO_FREE char *escaped = dlc_escape(job);
    return text_format(DLC_JOBS "/%s%s", escaped, rest);
}

// SHA-256, or with a key its HMAC.
static Hex digest(const char *key, const Buffer *text) {
    unsigned char bytes[DIGEST_BYTES];
    if ((key ? gnutls_hmac_fast(GNUTLS_MAC_SHA256, key, strlen(key), buffer_text(text), text->length, bytes)
             : gnutls_hash_fast(GNUTLS_DIG_SHA256, buffer_text(text), text->length, bytes)) != 0)
        abort(); // only for lack of memory: see base/memory.h
    Hex hex = {0};
    gnutls_hex_encode(&(gnutls_datum_t){bytes, sizeof bytes}, hex.text, &(size_t){sizeof hex.text});
    return hex;
}

static Hex nonce(void) {
    char bytes[DIGEST_BYTES];
    if (gnutls_rnd(GNUTLS_RND_NONCE, bytes, sizeof bytes) != 0)
        abort(); // the tokens were made from the same source
    return digest(NULL, &(Buffer){bytes, sizeof bytes});
}

static void add_header(DlcCall *call, const char *name, const char *value) {
    AUTO_FREE char *line = text_format("%s: %s", name, value);
    call->headers = curl_slist_append(call->headers, line);
}

static void sign(DlcCall *call, const DlcRequest *request, const char *query) {
    const DlcApi *api = call->api;
    Hex content = digest(NULL, &call->body), once = nonce();
    TimeText now = clock_text(clock_now());
    const char *const headers[][2] = {// in the order of their names
                                      {"content-type", request->body ? "application/json; charset=utf-8" : NULL},
                                      {"host", strstr(api->endpoint, "//") + 2},
                                      {"x-acs-action", request->action},
                                      {"x-acs-content-sha256", content.text},
                                      {"x-acs-date", now.text},
                                      {"x-acs-security-token", api->security_token},
                                      {"x-acs-signature-nonce", once.text},
                                      {"x-acs-version", "2020-12-03"}};
    AUTO_BUFFER Buffer canonical = {0}, names = {0}, signed_text = {0};
    buffer_format(&canonical, "%s\n%s\n%s\n", request->method, request->path, query);
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        if (!headers[i][1])
            continue;
        buffer_format(&canonical, "%s:%s\n", headers[i][0], headers[i][1]);
        buffer_format(&names, "%s%s", names.length ? ";" : "", headers[i][0]);
        add_header(call, headers[i][0], headers[i][1]);
    }
    buffer_format(&canonical, "\n%s\n%s", names.data, content.text);
    buffer_format(&signed_text, ALGORITHM "\n%s", digest(NULL, &canonical).text);
    AUTO_FREE char *authorization = text_format(ALGORITHM " Credential=%s,SignedHeaders=%s,Signature=%s", api->key_id,
                                                names.data, digest(api->key_secret, &signed_text).text);
    add_header(call, "authorization", authorization);
    add_header(call, "accept", "application/json");
    add_header(call, "expect", ""); // an empty value takes away a header that libcurl would add
    if (!request->body)
        add_header(call, "content-type", "");
}

static void free_call(DlcCall *call) {
    curl_slist_free_all(call->headers);
    buffer_free(&call->body);
    buffer_free(&call->reply);
    free(call);
}

static const char *reply_header(CURL *curl, const char *name) {
    struct curl_header *header;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

static void on_done(void *argument, CURL *curl, CURLcode result) {
    DlcCall *call = argument;
    long status = 0, sent = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    time_t date = curl_getdate(reply_header(curl, "date"), NULL);
    json_auto_t *body = json_loadb(buffer_text(&call->reply), call->reply.length, JSON_ALLOW_NUL, NULL);
    const char *code = doc_text(body, "Code") ?: "", *message = doc_text(body, "Message") ?: "";
    DlcReply reply = {dlc_classify(status, code, message), body, .time = date > 0 ? date * SECOND : clock_now(),
                      .retry_after = MAX(atoi(reply_header(curl, "x-acs-retry-after")), 0) * MILLISECOND};
    AUTO_FREE char *trouble = NULL;
    if (result != CURLE_OK || (reply.outcome == DLC_DONE && !json_is_object(body))) {
        reply.outcome = sent ? DLC_UNKNOWN : DLC_BUSY;
        trouble = text_format("%s got no answer from %s: %s", call->request.action, call->api->endpoint,
                              result ? curl_easy_strerror(result) : "the reply is not JSON");
    } else if (reply.outcome != DLC_DONE) {
        // This one's message quotes the request, and so the security token.
        trouble = text_format("PAI-DLC answered %s with %ld %.100s: %.500s", call->request.action, status, code,
                              text_equal(code, "SignatureDoesNotMatch") ? "check " KEY_SECRET : message);
    }
    json_auto_t *text = doc_string(trouble);
    reply.trouble = json_string_value(text);
    curl_easy_cleanup(curl);
    DlcRequest request = call->request;
    *call->slot = NULL;
    free_call(call);
    request.done(request.argument, &reply);
}

void dlc_call(DlcApi *api, DlcCall **slot, const DlcRequest *request) {
    DlcCall *call = *slot = NEW(DlcCall);
    CURL *curl = curl_easy_init();
    *call = (DlcCall){api, slot, *request, curl, .reply = {.limit = LARGEST_REPLY}};
    AUTO_BUFFER Buffer query = {0};
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)request->query, name, value) {
        AUTO_FREE char *escaped = dlc_escape(json_string_value(value));
        buffer_format(&query, "%s%s=%s", query.length ? "&" : "", name, escaped);
    }
    if (request->body)
        doc_write_json(&call->body, request->body, 0);
    sign(call, request, buffer_text(&query));
    AUTO_FREE char *url =
        text_format("%s%s%s%s", api->endpoint, request->path, query.length ? "?" : "", buffer_text(&query));
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (text_equal(request->method, "POST"))
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, buffer_text(&call->body));
    // libcurl silently sends a request again if a connection that it reused dies, which could create a job twice.
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)(request->body != NULL));
    if (text_starts_with(url, "http://"))
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "trimpot/" TRIMPOT_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, transfers_write_buffer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &call->reply);
    transfers_start(api->transfers, curl, on_done, call);
}

void dlc_cancel(DlcCall **slot) {
    DlcCall *call = TAKE(*slot);
    if (!call)
        return;
    transfers_cancel(call->api->transfers, call->curl);
    free_call(call);
}
