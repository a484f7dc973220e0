#include "server/config/config.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "base/yaml.h"
#include "server/config/schema.h"

// By spelling alone, so that the result is the same before and after the folder is made.
static char *absolute_path(const char *path, const char *folder) {
    if (!path)
        return NULL;
    AUTO_FREE char *joined = text_format("%s/%s", *path == '/' ? "" : folder, path);
    Buffer result = {0};
    char *rest;
    for (char *part = strtok_r(joined, "/", &rest); part; part = strtok_r(NULL, "/", &rest))
        if (!text_equal(part, "."))
            buffer_format(&result, "/%s", part);
    buffer_add(&result, result.length ? "" : "/");
    return buffer_detach(&result);
}

// An empty file is an empty mapping.
static json_t *read_file(const char *path, SourceMap **source, Faults *faults) {
    AUTO_BUFFER Buffer text = {.limit = DOC_DEFAULT_LIMITS.bytes};
    Error error;
    json_auto_t *documents = file_read(path, &text, &error)
                                 ? doc_parse_all(buffer_text(&text), text.length, DOC_DEFAULT_LIMITS, source, &error)
                                 : NULL;
    if (!documents) {
        faults_error(faults, "", "%s", error.message);
        faults->list.items[faults->list.count - 1].line = error.line;
    } else if (json_array_size(documents) > 1) {
        faults_error(faults, "", "the configuration is one YAML document, not %zu", json_array_size(documents));
    }
    return json_array_size(documents) ? json_incref(json_array_get(documents, 0)) : json_object();
}

static void check_gpus(const json_t *gpus, Faults *faults) {
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const char *id = json_string_value(json_array_get(gpus, i));
        AUTO_FREE char *field = text_format("gpus[%zu]", i);
        if (id && (!*id || strpbrk(id, ", \t\n")))
            faults_error(faults, field, "must be one id, such as 0 or GPU-8f3c, not \"%s\"", id);
        else if (id && json_object_get(seen, id))
            faults_error(faults, field, "the id %s is listed twice", id);
        json_object_set(seen, id, json_true());
    }
}

static void check_notify_hosts(const json_t *hosts, Faults *faults) {
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *host = json_string_value(json_array_get(hosts, i));
        AUTO_FREE char *field = text_format("notify.hosts[%zu]", i);
        if (host && (!*host || strpbrk(host, "/*@, ")))
            faults_error(faults, field,
                         "must be one HOST or HOST:PORT, such as hooks.slack.com, and no URL or pattern");
    }
}

static void check(const json_t *document, Faults *faults) {
    const char *listen = doc_text(document, "listen"), *url = doc_text(document, "publicUrl");
    const char *colon = listen ? strrchr(listen, ':') : NULL;
    int64_t port;
    if (listen && !(colon && number_parse_integer(colon + 1, &port) && port >= 0 && port <= UINT16_MAX))
        faults_error(faults, "listen", "must be HOST:PORT, such as 127.0.0.1:8080, not \"%s\"", listen);
    if (url && !text_starts_with(url, "http://") && !text_starts_with(url, "https://"))
        faults_error(faults, "publicUrl", "must start with http:// or https://");
    if (!doc_get(document, "tls.certificate") != !doc_get(document, "tls.key"))
        faults_error(faults, "tls", "needs both certificate and key, or neither for a certificate made on first use");
    if (text_equal(doc_text(document, "trialsFolder"), ""))
        faults_error(faults, "trialsFolder", "must not be empty");
    check_gpus(doc_get(document, "gpus"), faults);
    check_notify_hosts(doc_get(document, "notify.hosts"), faults);
}

static char **copy_list(const json_t *list) {
    char **copy = list ? NEW_ARRAY(char *, json_array_size(list) + 1) : NULL;
    for (size_t i = 0; copy && i < json_array_size(list); i++)
        copy[i] = text_copy(json_string_value(json_array_get(list, i)));
    return copy;
}

static Limits read_limits(const json_t *limits) {
    return (Limits){
        .document = {doc_integer(limits, "documentBytes", 0), doc_integer(limits, "documentDepth", 0),
                     doc_integer(limits, "documentNodes", 0)},
        .parameters = doc_integer(limits, "parameters", 0),
        .list_entries = doc_integer(limits, "listEntries", 0),
        .parallel_trials = doc_integer(limits, "parallelTrials", 0),
        .log_line_bytes = doc_integer(limits, "logLineBytes", 0),
        .log_bytes = doc_integer(limits, "logBytes", 0),
    };
}

// Relative paths in the file start in `home`, the file's folder.
static Config *build(json_t *document, char *data_folder, const char *home) {
    const char *trials = doc_text(document, "trialsFolder");
    AUTO_FREE char *kubeconfig = absolute_path(doc_text(document, "kubernetes.kubeconfig"), home);
    if (kubeconfig)
        json_object_set_new(doc_get(document, "kubernetes"), "kubeconfig", json_string_nocheck(kubeconfig));
    Config *config = NEW(Config);
    *config = (Config){
        .data_folder = data_folder,
        .trials_folder = trials ? absolute_path(trials, home) : absolute_path("trials", data_folder),
        .listen = text_copy(doc_text(document, "listen")),
        .allow_insecure = json_is_true(doc_get(document, "allowInsecure")),
        .tls = doc_get(document, "tls") != NULL,
        .certificate = absolute_path(doc_text(document, "tls.certificate"), home),
        .key = absolute_path(doc_text(document, "tls.key"), home),
        .public_url = text_copy(doc_text(document, "publicUrl")),
        .default_runner = text_copy(doc_text(document, "runner")),
        .max_running_trials = doc_integer(document, "maxRunningTrials", 0),
        .gpus = copy_list(doc_get(document, "gpus")),
        .keep_best_trials = doc_integer(document, "keepBestTrials", 0),
        .stop_grace_seconds = (int)doc_integer(document, "stopGraceSeconds", 0),
        .log_level = text_index(doc_text(document, "log.level"), config_log_levels),
        .log_json = text_equal(doc_text(document, "log.format"), "json"),
        .limits = read_limits(doc_get(document, "limits")),
        .document = json_incref(document),
    };
    while (config->public_url && text_ends_with(config->public_url, "/"))
        config->public_url[strlen(config->public_url) - 1] = '\0';
    return config;
}

Config *config_load(const char *path, const char *data_folder, Faults *faults) {
    AUTO_FAULTS Faults found = {0};
    SourceMap *source = NULL;
    json_auto_t *written = path ? read_file(path, &source, &found) : json_object();
    json_auto_t *document = schema_read(config_fields, written, &(SchemaReader){source, FIELDS_STRICT, &found});
    // `tls:` with nothing under it is null, and must not quietly mean plain HTTP.
    if (json_is_null(doc_get(written, "tls")))
        doc_ensure_object(document, "tls");
    check(document, &found);
    AUTO_FREE char *current = getcwd(NULL, 0);
    if (!current)
        faults_error(&found, "", "cannot find the current folder: %m");
    source_locate(source, written, &found, 0);
    source_free(source);
    faults_merge(faults, "", &found);
    if (found.errors)
        return NULL;
    AUTO_FREE char *file = absolute_path(path ? path : ".", current);
    return build(document, absolute_path(data_folder, current), dirname(file));
}

void config_free(Config *config) {
    if (!config)
        return;
    for (char **id = config->gpus; id && *id; id++)
        free(*id);
    free(config->gpus);
    free(config->data_folder);
    free(config->trials_folder);
    free(config->listen);
    free(config->certificate);
    free(config->key);
    free(config->public_url);
    free(config->default_runner);
    json_decref(config->document);
    free(config);
}

void config_free_indirect(Config **config) {
    config_free(*config);
}
