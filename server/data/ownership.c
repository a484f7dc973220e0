#include "server/data/ownership.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/runners/runner.h"
#include "server/views/folders.h"
#include "store/attempts.h"
#include "store/experiments.h"

enum { LONGEST_FILE = 8 << 10 };

// NULL if it cannot be read.
static char *read_text(const char *path) {
    AUTO_BUFFER Buffer text = {.limit = LONGEST_FILE};
    return file_read(path, &text, &(Error){0}) ? buffer_detach(&text) : NULL;
}

static char *identity_path(const char *data_folder) {
    return text_format("%s/identity", data_folder);
}

// {identity, folder, host}
static json_t *own_claim(const Config *config, Error *error) {
    AUTO_FREE char *path = identity_path(config->data_folder), *identity = read_text(path);
    if (!identity) {
        identity = store_new_uid();
        if (!file_write_atomically(path, identity, strlen(identity), error))
            return NULL;
    }
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    return json_pack("{s:o, s:o, s:o}", "identity", doc_string(identity), "folder", doc_string(config->data_folder),
                     "host", doc_string(host));
}

static bool is_same_folder(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_anothers(const json_t *claim, const json_t *ours) {
    const char *identity = doc_text(claim, "identity"), *folder = doc_text(claim, "folder");
    if (!identity || !folder)
        return false;
    // Whether a folder on another machine still exists cannot be seen from here. A container changes its host name.
    if (!text_equal(doc_text(claim, "host"), doc_text(ours, "host")))
        return !text_equal(identity, doc_text(ours, "identity"));
    AUTO_FREE char *path = identity_path(folder), *found = read_text(path);
    return text_equal(found, identity) && !is_same_folder(folder, doc_text(ours, "folder"));
}

// False, saying whose it is, if it is another's.
static bool claim_root(const char *root, const char *lineage, const json_t *ours, Error *error) {
    AUTO_FREE char *owners = text_format("%s/.owners", root), *path = text_format("%s/%s", owners, lineage);
    AUTO_FREE char *before = read_text(path), *text = doc_to_json(ours);
    json_auto_t *claim = json_loads(before ?: "", 0, NULL);
    if (is_anothers(claim, ours))
        return error_set(
            error, ERROR_INVALID,
            "the trials folder %s belongs to the data folder %s on %s, which has another copy of this database; "
            "if that is no longer used, remove %s",
            root, doc_text(claim, "folder"), doc_text(claim, "host") ?: "this host", path);
    // A disk that is full, or is not mounted yet, must not keep the service from starting.
    if (!text_equal(before, text) &&
        !(file_make_folders(owners, error) && file_write_atomically(path, text, strlen(text), error)))
        log_write(LOG_WARNING, NULL, "the trials folder is not protected from restored copies of this database: %s",
                  error->message);
    return true;
}

static void move_out(Store *store, const Config *config, int64_t id, const char *why) {
    AUTO_EXPERIMENT ExperimentRow row = {0};
    AUTO_PROGRESS ProgressRow progress = {0};
    if (!store_get_experiment(store, id, &row, &progress))
        return;
    AUTO_FREE char *folder = folder_to_store(config, &row);
    store_set_experiment_folder(store, id, folder);
    const RunnerType *runner = runner_find(doc_text(row.manifest, "spec.runner"));
    if (runner && !runner->hands_out)
        store_disown_attempts(store, id, clock_now());
    log_write(LOG_WARNING, row.name, "goes on without its trials' logs and files: %s", why);
}

static bool settle(Store *store, const Config *config, json_t *folders, Error *error) {
    json_auto_t *ours = own_claim(config, error), *refusals = json_object();
    AUTO_FREE char *lineage = store_lineage(store);
    if (!ours || !lineage || (!folder_is_in_data(config) && !claim_root(config->trials_folder, lineage, ours, error)))
        return false;
    json_t *entry;
    size_t i;
    json_array_foreach (folders, i, entry) {
        AUTO_FREE char *folder = text_copy(doc_text(entry, "folder"));
        const char *root = dirname(dirname(folder));
        Error refusal;
        if (!json_object_get(refusals, root))
            json_object_set_new_nocheck(refusals, root,
                                        access(root, F_OK) != 0 || claim_root(root, lineage, ours, &refusal)
                                            ? json_null()
                                            : doc_string(refusal.message));
        const char *why = json_string_value(json_object_get(refusals, root));
        if (why)
            move_out(store, config, doc_integer(entry, "id", 0), why);
    }
    return true;
}

bool ownership_settle(Store *store, const Config *config, Error *error) {
    json_auto_t *folders = json_array();
    AUTO_ROWS Rows rows = store_experiments_outside(store);
    for (ExperimentRow row = {0}; rows_next(&rows, &row);)
        json_array_append_new(
            folders, json_pack("{s:I, s:o}", "id", (json_int_t)row.id, "folder", json_string_nocheck(row.folder)));
    bool settled = (folder_is_in_data(config) && !json_array_size(folders)) || settle(store, config, folders, error);
    return store_commit(store, error) && settled;
}
