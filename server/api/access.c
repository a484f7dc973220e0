// Who is asking, and whether they may. A browser's cookie holds a token's alias, so the service keeps no sessions.
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/api/rights.h"
#include "server/api/routes.h"

enum { COOKIE_SECONDS = 30 * 24 * 3600 };

static const Caller nobody = {ROLE_NONE};

typedef struct {
    char text[32];
} CookieName;

// Browsers share a host's cookies between its ports. The port is the one that the browser sees, as a tunnel changes it.
static CookieName cookie_name(const Request *request) {
    const char *colon = strrchr(http_header(request->http, "Host") ?: "", ':');
    CookieName name;
    snprintf(name.text, sizeof name.text, "trimpot-%lu", colon ? strtoul(colon + 1, NULL, 10) : 0);
    return name;
}

static const char *bearer_token(const Request *request) {
    const char *header = http_header(request->http, "Authorization");
    size_t scheme = strlen("Bearer ");
    return header && strncasecmp(header, "Bearer ", scheme) == 0 ? header + scheme + strspn(header + scheme, " ")
                                                                 : NULL;
}

// Behind a proxy that rewrites Host, the browser's own word still tells.
static bool is_own_origin(const Request *request, const char *origin) {
    const char *host = strstr(origin, "://");
    return (host && text_equal(host + strlen("://"), http_header(request->http, "Host"))) ||
           text_equal(http_header(request->http, "Sec-Fetch-Site"), "same-origin");
}

Role access_least_role(Access access) {
    static const Role roles[] = {
        [ACCESS_OWNER] = ROLE_OWNER,  [ACCESS_EDITOR] = ROLE_EDITOR, [ACCESS_WORKER] = ROLE_WORKER,
        [ACCESS_TRIAL] = ROLE_WORKER, [ACCESS_READER] = ROLE_READER, [ACCESS_PUBLIC] = ROLE_NONE};
    return roles[access];
}

bool access_check_namespace(const Caller *caller, const char *namespace, Error *error) {
    if (caller_reaches(caller, namespace))
        return true;
    AUTO_FREE char *own = text_join((const char *const *)caller->namespaces, ", ");
    return error_set(error, ERROR_FORBIDDEN, "the token \"%s\" is not for the namespace \"%.100s\", only for: %s",
                     caller->name, namespace, own);
}

bool access_check_valid(const Caller *caller, Error *error) {
    return caller_is_valid(caller) ||
           error_set(error, ERROR_UNAUTHORIZED, "the token \"%s\" has %s; ask the owner for a new one", caller->name,
                     caller->revoked ? "been revoked" : "expired");
}

bool access_check_role(const Caller *caller, Access access, Error *error) {
    Role least = access_least_role(access);
    return access_check_valid(caller, error) &&
           (caller->role >= least ||
            error_set(error, ERROR_FORBIDDEN, "the %s token may not do this: it has the role %s, and this takes %s",
                      caller->name, role_names[caller->role], role_names[least]));
}

static bool check_role(Request *request, const char *token, Error *error) {
    const Route *route = request->route;
    const Caller *caller = request->caller;
    Access access = route ? route->access : ACCESS_READER;
    if (caller->role == ROLE_NONE)
        return error_set(error, ERROR_UNAUTHORIZED,
                         "%s; the owner's is in the file `token` of the service's data folder, and `trimpot token "
                         "create` makes others",
                         token ? "the token is wrong or revoked" : "send the header \"Authorization: Bearer TOKEN\"");
    if (caller->role == ROLE_TRIAL) {
        request->token_attempt = tokens_attempt(token);
        return (access == ACCESS_TRIAL && tokens_names_trial(token, request->namespace, request->name)) ||
               error_set(error, ERROR_FORBIDDEN, "a trial's token is only good for reporting that trial's metrics");
    }
    if (!access_check_role(caller, access, error))
        return false;
    const char *namespace = route && route->type == &namespace_type ? request->name : request->namespace;
    return !namespace || access_check_namespace(caller, namespace, error);
}

bool access_check(Request *request, Error *error) {
    const Route *route = request->route;
    request->caller = &nobody;
    if (route && route->access == ACCESS_PUBLIC)
        return true;
    const char *bearer = bearer_token(request);
    const char *token = bearer ?: http_cookie(request->http, cookie_name(request).text);
    request->caller = token ? tokens_identify(request->api->tokens, token) : &nobody;
    if (!check_role(request, token, error))
        return false;
    if (!route || text_equal(route->method, "GET"))
        return true;
    const char *origin = http_header(request->http, "Origin");
    if (origin ? !is_own_origin(request, origin) : !bearer)
        return error_set(error, ERROR_FORBIDDEN,
                         "a write from a browser needs the service's own address as its Origin");
    return request->api->controller || route->access == ACCESS_READER ||
           error_set(error, ERROR_FORBIDDEN, "no service is running on this data folder, so it can only be read");
}

bool handle_session(Request *request, Error *error) {
    const Config *config = request->api->config;
    json_t *session = caller_to_json(request->caller);
    json_object_update_new(session, json_pack("{so ss ss}", "runners", rights_runners(request->caller, config),
                                              "version", TRIMPOT_VERSION, "defaultRunner", config->default_runner));
    return reply_result(request, session);
}

static void set_cookie(Request *request, const char *value, int seconds) {
    bool secure = http_is_tls(request->http) || text_starts_with(http_header(request->http, "Origin") ?: "", "https:");
    AUTO_FREE char *cookie = text_format("%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s",
                                         cookie_name(request).text, value, seconds, secure ? "; Secure" : "");
    http_add_header(request->http, "Set-Cookie", cookie);
}

bool handle_sign_in(Request *request, Error *error) {
    set_cookie(request, tokens_alias(request->caller), COOKIE_SECONDS);
    return handle_session(request, error);
}

bool handle_sign_out(Request *request, Error *error) {
    set_cookie(request, "", 0);
    request->caller = &nobody;
    return handle_session(request, error);
}

bool handle_endpoint(Request *request, Error *error) {
    const Api *api = request->api;
    return reply_result(request, json_pack("{ss* ss*}", "tlsUrl", api->tls_url, "certificate", api->certificate));
}
