#include "base/base64.h"
#include "base/file.h"
#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"

enum { CERTIFICATE_BYTES = 1 << 20 };

// The certificate to trust, in base64. Sets nothing if the system's authorities have to do.
static bool find_authority(json_t **authority, const Client *client, const json_t *facts, Error *error) {
    AUTO_BUFFER Buffer pem = {.limit = CERTIFICATE_BYTES};
    const char *path = client->remote ? getenv("SSL_CERT_FILE") : client->endpoint.certificate;
    if (doc_text(facts, "certificate"))
        buffer_add(&pem, doc_text(facts, "certificate"));
    else if (path && !file_read(path, &pem, error))
        return false;
    *authority = pem.length ? base64_encode(pem.data, pem.length) : NULL;
    return true;
}

static ExitStatus kubeconfig(const Arguments *arguments) {
    AUTO_CLIENT Client client;
    ExitStatus status = client_open(&client, arguments, OTHERWISE_FAIL);
    if (status != EXIT_OK)
        return status;
    const Endpoint *endpoint = &client.endpoint;
    Error error;
    json_auto_t *facts = request_json(&client, &(Request){.path = "/trimpot/v1/endpoint"}, &error);
    if (!facts && error.code != ERROR_FORBIDDEN) // the read-only token makes a useful kubeconfig too
        return print_failure(&error);
    // The service knows its HTTPS address only as its own host sees it.
    bool switches = client_is_on_this_host(&client) && text_starts_with(endpoint->local_url, "http://");
    const char *server =
        arguments_value(arguments, "server", (switches ? doc_text(facts, "tlsUrl") : NULL) ?: endpoint->url);
    json_auto_t *authority = NULL;
    if (!text_starts_with(server, "https://"))
        print_note("trimpot: warning: kubectl sends no token to a plain http:// address, so this suits only Katib's "
                   "SDK. For kubectl, use the HTTPS address of a `trimpot serve`.");
    else if (!find_authority(&authority, &client, facts, &error))
        return print_failure(&error);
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
