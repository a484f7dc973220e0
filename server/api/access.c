// Who is asking, and whether they may. A browser's cookie holds a token's stand-in, so the service keeps no sessions.
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/api/routes.h"

enum { COOKIE_SECONDS = 30 * 24 * 3600 };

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

static bool check_role(const Request *request, const char *token, Error *error) {
    const Route *route = request->route;
    Access access = route ? route->access : ACCESS_READER;
    if (request->role == ROLE_NONE)
        return error_set(error, ERROR_UNAUTHORIZED, "%s; the token is in the file `token` of the service's data folder",
                         token ? "the token is wrong" : "send the header \"Authorization: Bearer TOKEN\"");
    if (request->role == ROLE_TRIAL)
        return (access == ACCESS_TRIAL && tokens_names_trial(token, request->namespace, request->name)) ||
               error_set(error, ERROR_FORBIDDEN, "a trial's token is only good for reporting that trial's metrics");
    if (request->role == ROLE_READER && access != ACCESS_READER)
        return error_set(error, ERROR_FORBIDDEN, "the read-only token may not do this");
    return true;
}

bool access_check(Request *request, Error *error) {
    const Route *route = request->route;
    if (route && route->access == ACCESS_PUBLIC)
        return true;
    const char *bearer = bearer_token(request);
    const char *token = bearer ?: http_cookie(request->http, cookie_name(request).text);
    request->role = token ? tokens_role(request->api->tokens, token) : ROLE_NONE;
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
    const char *role = request->role == ROLE_OWNER ? "owner" : request->role == ROLE_READER ? "reader" : "none";
    return reply_result(request, json_pack("{ss ss ss}", "role", role, "version", TRIMPOT_VERSION, "defaultRunner",
                                           request->api->config->default_runner));
}

static void set_cookie(Request *request, const char *value, int seconds) {
    bool secure = http_is_tls(request->http) || text_starts_with(http_header(request->http, "Origin") ?: "", "https:");
    AUTO_FREE char *cookie = text_format("%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s",
                                         cookie_name(request).text, value, seconds, secure ? "; Secure" : "");
    http_add_header(request->http, "Set-Cookie", cookie);
}

bool handle_sign_in(Request *request, Error *error) {
    set_cookie(request, tokens_stand_in(request->api->tokens, request->role), COOKIE_SECONDS);
    return handle_session(request, error);
}

bool handle_sign_out(Request *request, Error *error) {
    set_cookie(request, "", 0);
    request->role = ROLE_NONE;
    return handle_session(request, error);
}

bool handle_endpoint(Request *request, Error *error) {
    const Api *api = request->api;
    return reply_result(request, json_pack("{ss* ss*}", "tlsUrl", api->tls_url, "certificate", api->certificate));
}
