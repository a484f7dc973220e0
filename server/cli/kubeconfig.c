#include <gnutls/gnutls.h>

#include "base/file.h"
#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"

enum { CERTIFICATE_BYTES = 1 << 20 };

static json_t *read_base64(const char *path, Error *error) {
    AUTO_BUFFER Buffer content = {.limit = CERTIFICATE_BYTES};
    gnutls_datum_t encoded = {0};
    if (!file_read(path, &content, error))
        return NULL;
    gnutls_base64_encode2(&(gnutls_datum_t){(unsigned char *)buffer_text(&content), content.length}, &encoded);
    json_t *text = doc_string_of(encoded.data ? (char *)encoded.data : "", encoded.size);
    gnutls_free(encoded.data);
    return text;
}

static ExitStatus kubeconfig(const Arguments *arguments) {
    AUTO_CLIENT Client client;
    ExitStatus status = client_open(&client, arguments, OTHERWISE_FAIL);
    if (status != EXIT_OK)
        return status;
    const Endpoint *endpoint = &client.endpoint;
    const char *server = arguments_value(arguments, "server", endpoint->tls_url ? endpoint->tls_url : endpoint->url);
    const char *certificate = client.remote ? getenv("SSL_CERT_FILE") : endpoint->certificate;
    bool secure = text_starts_with(server, "https://");
    Error error;
    json_auto_t *authority = secure && certificate ? read_base64(certificate, &error) : NULL;
    if (secure && certificate && !authority)
        return print_error(&error);
    if (!secure)
        print_note(
            "trimpot: warning: kubectl sends no token to a plain http:// address, so this suits only Katib's SDK. "
            "For kubectl, give --data the folder of a running `trimpot serve`.");
    json_auto_t *document = json_pack(
        "{ss ss s[{ss s{so sO*}}] s[{ss s{so}}] s[{ss s{ss ss so}}] ss}", "apiVersion", "v1", "kind", "Config", //
        "clusters", "name", "trimpot", "cluster", "server", doc_string(server), "certificate-authority-data",
        authority,                                                                         //
        "users", "name", "trimpot", "user", "token", doc_string(endpoint->token),          //
        "contexts", "name", "trimpot", "context", "cluster", "trimpot", "user", "trimpot", //
        "namespace", doc_string(targets_namespace(arguments)), "current-context", "trimpot");
    print_document(document, "yaml");
    return EXIT_OK;
}

const Subcommand kubeconfig_command = {
    .name = "kubeconfig",
    .operands = "",
    .summary = "Print a kubeconfig for kubectl and Katib's SDK",
    .description = "It holds the token, so keep it private.",
    .examples = "trimpot kubeconfig > trimpot.kubeconfig\n"
                "kubectl --kubeconfig trimpot.kubeconfig get experiments",
    .flags = FLAGS(&(Flag){"server", 0, "URL", "The service's address, as other machines see it"}, &flag_namespace,
                   &flag_data),
    .run = kubeconfig,
};
