#include "server/runners/kubernetes/credentials.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "base/yaml.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define FILE_LIFETIME (60 * SECOND) // token and certificate files are rotated in place
#define PLUGIN_TIMEOUT (30 * SECOND)
enum { CREDENTIAL_BYTES = 4 << 20 };

void credentials_free(Credentials *credentials) {
    free(credentials->server);
    free(credentials->tls_name);
    free(credentials->proxy);
    free(credentials->authority);
    free(credentials->certificate);
    free(credentials->key);
    free(credentials->token);
    json_decref(credentials->identity);
    *credentials = (Credentials){0};
}

static const char *given(const json_t *object, const char *key) {
    const char *text = doc_text(object, key);
    return text && *text ? text : NULL;
}

// Kubeconfigs are YAML 1.1, which has more words for true.
static bool is_set(const json_t *object, const char *key) {
    return json_is_true(doc_get(object, key)) || yaml_old_boolean(doc_text(object, key)) == 1;
}

static bool read_text(char **slot, const char *path, Error *error) {
    AUTO_BUFFER Buffer content = {.limit = CREDENTIAL_BYTES};
    if (!file_read(path, &content, error))
        return false;
    text_assign(slot, buffer_text(&content));
    return true;
}

// A cluster, a user or a context, with the folder that its relative paths start in.
typedef struct {
    const json_t *body;
    const char *folder;
} Entry;

static char *entry_path(Entry entry, const char *path) {
    return *path == '/' ? text_copy(path) : text_format("%s/%s", entry.folder, path);
}

static bool read_named_file(char **slot, Entry entry, const char *key, Error *error) {
    if (!given(entry.body, key))
        return true;
    AUTO_FREE char *path = entry_path(entry, given(entry.body, key));
    return read_text(slot, path, error);
}

// KEY-data holds it in base64, or else KEY names its file.
static bool read_pem(char **slot, Entry entry, const char *key, Error *error) {
    AUTO_FREE char *data_key = text_format("%s-data", key);
    const char *data = given(entry.body, data_key);
    if (!data)
        return read_named_file(slot, entry, key, error);
    AUTO_BUFFER Buffer decoded = {0};
    if (!base64_decode(data, &decoded))
        return error_set(error, ERROR_MALFORMED, "the kubeconfig's %s is not base64", data_key);
    *slot = text_copy(buffer_text(&decoded));
    return true;
}

// client-go's ExecCredential.spec.cluster.
static json_t *cluster_info(const Credentials *credentials, Entry cluster) {
    const char *authority = credentials->authority;
    json_t *info =
        json_pack("{ss ss* so* so* ss* so*}", "server", credentials->server, "tls-server-name", credentials->tls_name,
                  "insecure-skip-tls-verify", credentials->insecure ? json_true() : NULL, "certificate-authority-data",
                  authority ? base64_encode(authority, strlen(authority)) : NULL, "proxy-url", credentials->proxy,
                  "disable-compression", is_set(cluster.body, "disable-compression") ? json_true() : NULL);
    size_t index;
    json_t *named;
    json_array_foreach (doc_get(cluster.body, "extensions"), index, named)
        if (text_equal(doc_text(named, "name"), "client.authentication.k8s.io/exec"))
            json_object_set(info, "config", doc_get(named, "extension"));
    return info;
}

// Ours, with the plugin's own variables and the request on top.
static json_t *plugin_environment(const json_t *plugin, const Credentials *credentials, Entry cluster) {
    json_auto_t *request = json_pack("{sO* ss s{sb}}", "apiVersion", doc_get(plugin, "apiVersion"), "kind",
                                     "ExecCredential", "spec", "interactive", false);
    if (is_set(plugin, "provideClusterInfo"))
        json_object_set_new(doc_get(request, "spec"), "cluster", cluster_info(credentials, cluster));
    AUTO_FREE char *request_text = doc_to_json(request);
    json_t *lines = json_object(), *variable; // name → NAME=VALUE
    for (char **line = environ; *line; line++)
        json_object_setn_new_nocheck(lines, *line, strcspn(*line, "="), json_string_nocheck(*line));
    size_t index;
    json_array_foreach (doc_get(plugin, "env"), index, variable) {
        AUTO_FREE char *value = doc_scalar_text(doc_get(variable, "value"));
        const char *name = given(variable, "name");
        if (name && value)
            json_object_set_new(lines, name, json_sprintf("%s=%s", name, value));
    }
    json_object_set_new(lines, "KUBERNETES_EXEC_INFO", json_sprintf("KUBERNETES_EXEC_INFO=%s", request_text));
    return lines;
}

static bool read_plugin_answer(Credentials *credentials, const Buffer *output, const char *program, Error *error) {
    json_auto_t *answer = json_loads(buffer_text(output), 0, NULL); // its error might quote a secret
    const json_t *status = doc_get(answer, "status");
    if (!given(status, "token") && !given(status, "clientCertificateData"))
        return error_set(error, ERROR_MALFORMED, "the exec plugin %s printed no ExecCredential", program);
    text_assign(&credentials->token, given(status, "token"));
    text_assign(&credentials->certificate, given(status, "clientCertificateData"));
    text_assign(&credentials->key, given(status, "clientKeyData"));
    credentials->expires = INT64_MAX;
    if (given(status, "expirationTimestamp"))
        clock_parse(given(status, "expirationTimestamp"), &credentials->expires);
    return true;
}

static bool run_plugin(Credentials *credentials, Entry user, Entry cluster, Error *error) {
    const json_t *plugin = doc_get(user.body, "exec");
    const char *program = given(plugin, "command"), *name;
    if (!program)
        return error_set(error, ERROR_INVALID, "the kubeconfig's exec plugin has no command");
    ARRAY(char *) argv = {0};
    array_push(&argv, strchr(program, '/') ? entry_path(user, program) : text_copy(program));
    for (size_t i = 0; i < json_array_size(doc_get(plugin, "args")); i++)
        array_push(&argv, doc_scalar_text(json_array_get(doc_get(plugin, "args"), i)));
    array_push(&argv, NULL);
    json_auto_t *lines = plugin_environment(plugin, credentials, cluster);
    AUTO_FREE const char **environment = NEW_ARRAY(const char *, json_object_size(lines) + 1);
    size_t count = 0;
    json_t *line;
    json_object_foreach (lines, name, line)
        environment[count++] = json_string_value(line);

    AUTO_BUFFER Buffer output = {.limit = CREDENTIAL_BYTES};
    bool ran = process_run(
        &(Command){.argv = (const char *const *)argv.items, .environment = environment, .timeout = PLUGIN_TIMEOUT},
        &output, error);
    array_each (word, &argv)
        free(*word);
    array_free(&argv);
    if (!ran)
        return error_set(error, error->code, "the kubeconfig's exec plugin failed: %s", error->message);
    return read_plugin_answer(credentials, &output, program, error);
}

// Appends {folder, document} for each file of a list such as KUBECONFIG.
static bool read_kubeconfigs(json_t *files, const char *list, bool required, Error *error) {
    AUTO_FREE char *copy = text_copy(list);
    for (char *rest = copy, *path; (path = strsep(&rest, ":"));) {
        AUTO_FREE char *text = NULL;
        if (!required && access(path, F_OK) != 0)
            continue;
        if (!read_text(&text, path, error))
            return false;
        json_auto_t *documents = doc_parse_all(text, strlen(text), DOC_DEFAULT_LIMITS, NULL, error);
        if (!documents)
            return error_set(error, ERROR_MALFORMED, "%s, line %d: %s", path, error->line, error->message);
        json_array_append_new(files, json_pack("{so sO*}", "folder", json_string_nocheck(dirname(path)), "document",
                                               json_array_get(documents, 0)));
    }
    return true;
}

// As in kubectl, the first file that has the name wins.
static bool find_entry(Entry *entry, const json_t *files, const char *kind, const char *name, Error *error) {
    AUTO_FREE char *list = text_format("document.%ss", kind);
    size_t file_index, index;
    json_t *file, *named;
    json_array_foreach (files, file_index, file)
        json_array_foreach (doc_get(file, list), index, named)
            if (name && text_equal(doc_text(named, "name"), name)) {
                *entry = (Entry){doc_get(named, kind), doc_text(file, "folder")};
                return true;
            }
    return error_set(error, ERROR_NOT_FOUND, "the kubeconfig has no %s named \"%s\"", kind, name ? name : "");
}

// Fills in all that concerns the cluster, and finds its user.
static bool find_cluster(Credentials *credentials, const json_t *files, const char *context_name, Entry *cluster,
                         Entry *user, Error *error) {
    for (size_t i = 0; !context_name && i < json_array_size(files); i++)
        context_name = given(json_array_get(files, i), "document.current-context");
    if (!context_name)
        return error_set(error, ERROR_INVALID, "the kubeconfig has no current-context; set kubernetes.context");
    Entry context;
    if (!find_entry(&context, files, "context", context_name, error) ||
        !find_entry(cluster, files, "cluster", given(context.body, "cluster"), error) ||
        (given(context.body, "user") && !find_entry(user, files, "user", given(context.body, "user"), error)))
        return false;
    if (!given(cluster->body, "server"))
        return error_set(error, ERROR_INVALID, "the cluster of the kubeconfig context %s has no server", context_name);
    credentials->server = text_copy(given(cluster->body, "server"));
    credentials->tls_name = text_copy(given(cluster->body, "tls-server-name"));
    credentials->proxy = text_copy(given(cluster->body, "proxy-url"));
    credentials->insecure = is_set(cluster->body, "insecure-skip-tls-verify");
    if (!read_pem(&credentials->authority, *cluster, "certificate-authority", error))
        return false;
    const char *authority = credentials->authority;
    credentials->identity = json_pack(
        "{ss ss so*}", "context", context_name, "server", credentials->server, "authority",
        authority ? json_sprintf("%llx", (unsigned long long)hash_bytes(authority, strlen(authority))) : NULL);
    return true;
}

// A cluster may move to another address or renew its authority, but one that differs in both is another.
static bool check_identity(const json_t *found, const json_t *wanted, Error *error) {
    return !wanted || json_equal(doc_get(found, "server"), doc_get(wanted, "server")) ||
           json_equal(doc_get(found, "authority"), doc_get(wanted, "authority")) ||
           error_set(error, ERROR_CONFLICT,
                     "the experiment started on the cluster at %s, but the kubeconfig context %s now leads to another, "
                     "at %s; restore the context, or run the manifest under a new name",
                     doc_text(wanted, "server"), doc_text(wanted, "context"), doc_text(found, "server"));
}

static bool from_kubeconfig(Credentials *credentials, const json_t *files, const char *context_name,
                            const json_t *identity, Error *error) {
    Entry cluster, user = {0};
    if (!find_cluster(credentials, files, context_name, &cluster, &user, error) ||
        !check_identity(credentials->identity, identity, error))
        return false;
    // Going on without these would act as someone else than the kubeconfig says.
    for (const char *const *key = (const char *[]){"auth-provider", "username", "as", NULL}; *key; key++)
        if (json_object_get(user.body, *key))
            return error_set(error, ERROR_INVALID,
                             "the kubeconfig's \"%s\" is not supported; use a token, a certificate or exec", *key);
    credentials->token = text_copy(given(user.body, "token"));
    return read_pem(&credentials->certificate, user, "client-certificate", error) &&
           read_pem(&credentials->key, user, "client-key", error) &&
           read_named_file(&credentials->token, user, "tokenFile", error) &&
           (!json_is_object(doc_get(user.body, "exec")) || run_plugin(credentials, user, cluster, error));
}

static bool from_service_account(Credentials *credentials, Error *error) {
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no kubeconfig; set kubernetes.kubeconfig in the configuration, or KUBECONFIG");
    credentials->identity = json_object();
    credentials->server =
        strchr(host, ':') ? text_format("https://[%s]:%s", host, port) : text_format("https://%s:%s", host, port);
    return read_text(&credentials->authority, SERVICE_ACCOUNT "/ca.crt", error) &&
           read_text(&credentials->token, SERVICE_ACCOUNT "/token", error);
}

static bool read_all_kubeconfigs(json_t *files, const json_t *settings, Error *error) {
    const char *named = given(settings, "kubeconfig"), *listed = getenv("KUBECONFIG"), *home = getenv("HOME");
    AUTO_FREE char *usual = text_format("%s/.kube/config", home ? home : "");
    return read_kubeconfigs(files, named ?: listed && *listed ? listed : usual, named, error);
}

json_t *credentials_identify(const json_t *settings) {
    json_auto_t *files = json_array();
    Credentials found = {0};
    Entry cluster, user;
    Error error;
    if (read_all_kubeconfigs(files, settings, &error) && json_array_size(files))
        find_cluster(&found, files, given(settings, "context"), &cluster, &user, &error);
    else if (!given(settings, "kubeconfig") && !json_array_size(files))
        from_service_account(&found, &error);
    json_t *identity = TAKE(found.identity);
    credentials_free(&found);
    return identity;
}

bool credentials_load(Credentials *credentials, const json_t *settings, const json_t *identity, Error *error) {
    *credentials = (Credentials){.expires = clock_now() + FILE_LIFETIME};
    const char *context = doc_text(identity, "context");
    json_auto_t *files = json_array();
    bool loaded = ((identity && !context) || read_all_kubeconfigs(files, settings, error)) &&
                  (context || json_array_size(files)
                       ? from_kubeconfig(credentials, files, context ?: given(settings, "context"), identity, error)
                       : from_service_account(credentials, error));
    if (!loaded) {
        credentials_free(credentials);
        return false;
    }
    if (credentials->token)
        credentials->token[strcspn(credentials->token, "\r\n")] = '\0';
    for (size_t length = strlen(credentials->server); length && credentials->server[length - 1] == '/';)
        credentials->server[--length] = '\0';
    return true;
}
