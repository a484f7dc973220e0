// The lock file has two locked bytes: one for owning the folder, one for answering at the recorded addresses.
// The kernel drops both when the service dies, so the record can stay, and tells the next service its ports.
//
// A child that is being started holds the service's descriptors for a moment, and can outlive it. The first lock goes
// with the descriptor, so that it lasts as long as the listening sockets. The second goes with the process, so that
// nobody takes such a child for the service.
#include "server/api/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

enum { OWNED_BYTE, ANSWERING_BYTE };

static const Micros PREDECESSOR_PATIENCE = 20 * SECOND;

static int open_lock(const char *data_folder, int flags) {
    AUTO_FREE char *path = text_format("%s/lock", data_folder);
    return open(path, flags | O_CLOEXEC, 0600);
}

static bool set_lock(int lock, int byte, short type) {
    int command = byte == OWNED_BYTE ? F_OFD_SETLK : F_SETLK;
    return fcntl(lock, command, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) == 0;
}

static bool is_locked(int lock, int byte) {
    struct flock probe = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(lock, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

// The service's pid if it is stopped, as by Ctrl-Z, and so would never answer; otherwise 0.
static pid_t stopped_service(int lock) {
    struct flock holder = {.l_type = F_WRLCK, .l_start = ANSWERING_BYTE, .l_len = 1};
    AUTO_FREE char *path = fcntl(lock, F_OFD_GETLK, &holder) == 0 ? text_format("/proc/%d/status", holder.l_pid) : NULL;
    AUTO_BUFFER Buffer status = {0};
    return path && file_read(path, &status, &(Error){0}) && strstr(buffer_text(&status), "\nState:\tT") ? holder.l_pid
                                                                                                        : 0;
}

static char *record_path(const char *data_folder) {
    return text_format("%s/endpoint.json", data_folder);
}

static bool read_record(Endpoint *endpoint, const char *data_folder, Error *error) {
    AUTO_FREE char *path = record_path(data_folder);
    AUTO_BUFFER Buffer text = {.limit = 1 << 16};
    if (!file_read(path, &text, error))
        return false;
    json_auto_t *record = doc_parse_json(text.data, text.length, DOC_DEFAULT_LIMITS, error);
    if (!doc_text(record, "url") || !doc_text(record, "localUrl") || !doc_text(record, "token"))
        return error_set(error, ERROR_SYSTEM, "%s is damaged; restart the service to write it again", path);
    *endpoint = (Endpoint){.url = text_copy(doc_text(record, "url")),
                           .local_url = text_copy(doc_text(record, "localUrl")),
                           .tls_url = text_copy(doc_text(record, "tlsUrl")),
                           .certificate = text_copy(doc_text(record, "certificate")),
                           .token = text_copy(doc_text(record, "token")),
                           .last_tls_url = text_copy(doc_text(record, "lastTlsUrl"))};
    return true;
}

bool endpoint_find(Endpoint *endpoint, const char *data_folder, Error *error) {
    *endpoint = (Endpoint){0};
    AUTO_CLOSE int lock = open_lock(data_folder, O_RDONLY);
    if (lock < 0 && errno != ENOENT)
        return error_errno(error, "cannot open the data folder %s", data_folder);
    if (lock < 0 || !is_locked(lock, OWNED_BYTE))
        return error_set(error, ERROR_NOT_FOUND, "no service is running on %s", data_folder);
    if (!is_locked(lock, ANSWERING_BYTE))
        return error_set(error, ERROR_UNAVAILABLE, "the service on %s is starting or stopping", data_folder);
    pid_t stopped = stopped_service(lock);
    if (stopped)
        return error_set(error, ERROR_SYSTEM,
                         "the service on %s, process %d, is stopped, as after Ctrl-Z; let it go on with `fg` or `bg` "
                         "in its terminal, or with `kill -CONT %d`",
                         data_folder, stopped, stopped);
    return read_record(endpoint, data_folder, error);
}

void endpoint_free(Endpoint *endpoint) {
    free(endpoint->url);
    free(endpoint->local_url);
    free(endpoint->tls_url);
    free(endpoint->certificate);
    free(endpoint->token);
    free(endpoint->last_tls_url);
    *endpoint = (Endpoint){0};
}

// An owner that does not answer is about to, or about to go.
static bool take_ownership(int lock, const char *data_folder, Error *error) {
    Micros deadline = clock_steady() + PREDECESSOR_PATIENCE;
    for (bool told = false; !set_lock(lock, OWNED_BYTE, F_WRLCK); told = true) {
        if (errno != EAGAIN && errno != EACCES)
            return error_errno(error, "cannot lock the data folder %s", data_folder);
        if (is_locked(lock, ANSWERING_BYTE) || clock_steady() > deadline)
            return error_set(error, ERROR_CONFLICT, "another service is using the data folder %s", data_folder);
        if (!told)
            log_write(LOG_INFO, NULL, "waiting for the service that is starting or stopping on %s", data_folder);
        usleep(5 * MILLISECOND);
    }
    return true;
}

int endpoint_lock(const char *data_folder, Endpoint *last, Error *error) {
    int lock = open_lock(data_folder, O_RDWR | O_CREAT);
    if (lock < 0)
        error_fill_errno(error, "cannot lock the data folder %s", data_folder);
    else if (take_ownership(lock, data_folder, error)) {
        read_record(last, data_folder, &(Error){0});
        return lock;
    }
    file_close_indirect(&lock);
    return -1;
}

bool endpoint_publish(int lock, const Endpoint *endpoint, const char *data_folder, Error *error) {
    json_auto_t *record = json_pack("{ss ss ss* so* ss ss*}", "url", endpoint->url, "localUrl", endpoint->local_url,
                                    "tlsUrl", endpoint->tls_url, "certificate", doc_string(endpoint->certificate),
                                    "token", endpoint->token, "lastTlsUrl", endpoint->last_tls_url);
    AUTO_FREE char *path = record_path(data_folder);
    AUTO_FREE char *text = doc_to_json(record);
    // A service has to start on a full disk, so an unchanged record is not written again.
    AUTO_BUFFER Buffer before = {.limit = 1 << 16};
    bool unchanged = file_read(path, &before, error) && text_equal(before.data, text);
    return (unchanged || file_write_atomically(path, text, strlen(text), error)) &&
           (set_lock(lock, ANSWERING_BYTE, F_WRLCK) || error_errno(error, "cannot lock %s", data_folder));
}

void endpoint_withdraw(int lock) {
    set_lock(lock, ANSWERING_BYTE, F_UNLCK);
}
