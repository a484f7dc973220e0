#include <poll.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "server/cli/hosting.h"
#include "server/cli/print.h"
#include "server/cli/signals.h"
#include "server/config/schema.h"

static ExitStatus serve(const Arguments *arguments) {
    if (arguments_has(arguments, "tls-cert") != arguments_has(arguments, "tls-key"))
        return arguments_refuse(arguments, "--tls-cert and --tls-key go together");
    AUTO_CONFIG Config *config = arguments_config(arguments);
    if (!config)
        return EXIT_USAGE;
    int level = text_index(arguments_value(arguments, "log-level", NULL), config_log_levels);
    const char *format = arguments_value(arguments, "log-format", NULL);
    log_configure(level < 0 ? config->log_level : (LogLevel)level,
                  format ? text_equal(format, "json") : config->log_json);
    ServiceOptions options = {
        .config = config,
        .listen = arguments_value(arguments, "listen", config->listen ? config->listen : "127.0.0.1:8080"),
        .tls = arguments_has(arguments, "tls"),
        .certificate = arguments_value(arguments, "tls-cert", NULL),
        .key = arguments_value(arguments, "tls-key", NULL),
        .insecure = arguments_has(arguments, "allow-insecure"),
        .open_grpc = arguments_value(arguments, "grpc-without-tokens", NULL),
    };
    struct pollfd signals = {.fd = signals_catch(), .events = POLLIN};
    Error error;
    Service *service = hosting_start(&options, &error);
    if (!service)
        return print_failure(&error);
    // The link is a credential, so it stays out of the log.
    printf("Dashboard: %s\n", service_sign_in_link(service));
    fflush(stdout);
    log_write(LOG_INFO, NULL, "serving on %s with the data folder %s", service_endpoint(service)->url,
              config->data_folder);
    while (!signals_take())
        poll(&signals, 1, -1);
    log_write(LOG_INFO, NULL, "stopping; trials keep running, and the next service adopts them");
    service_stop(service);
    return EXIT_OK;
}

const Subcommand serve_command = {
    .name = "serve",
    .operands = "",
    .summary = "Run the service",
    .description = "Prints a link that signs you in to the dashboard, and logs to standard error.\n"
                   "The token is TRIMPOT_TOKEN if set, else it is kept in the data folder's `token`.\n"
                   "SIGINT or SIGTERM ends the service. Its trials go on, and the next one adopts them.",
    .examples = "trimpot serve\n"
                "trimpot serve --listen 0.0.0.0:8443 --tls --data /var/lib/trimpot",
    .flags = FLAGS(&(Flag){"listen", 0, "HOST:PORT", "Where to listen (default 127.0.0.1:8080)"}, &flag_config,
                   &flag_data, &(Flag){"tls", 0, NULL, "HTTPS, with a certificate made on first use"},
                   &(Flag){"tls-cert", 0, "FILE", "HTTPS, with this PEM certificate"},
                   &(Flag){"tls-key", 0, "FILE", "The certificate's private key"},
                   &(Flag){"allow-insecure", 0, NULL, "Allow plain HTTP beyond loopback"},
                   &(Flag){"grpc-without-tokens", 0, "HOST:PORT", "Also serve Katib's gRPC there, to anyone"},
                   &(Flag){"log-format", 0, "text|json", "How to write the log (default text)"},
                   &(Flag){"log-level", 0, "debug|info|warning|error", "The least that is logged (default info)"}),
    .run = serve,
};
