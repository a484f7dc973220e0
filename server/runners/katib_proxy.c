#include "server/runners/katib_proxy.h"

#include <curl/curl.h>
#include <string.h>

#include "base/text.h"

// Of katib-db-manager.kubeflow, as much as keeps the list short and still tells it from other hosts.
#define PROXIED_ENDING "manager.kubeflow"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

static void add_bypass(Buffer *list, const char *ending) {
    if (ending && !text_ends_with(KATIB_DB_MANAGER ".kubeflow", ending))
        buffer_format(list, ",%s", ending);
}

// gRPC has only a list of the hosts that bypass the proxy. Older releases match its entries as endings, so every ending
// that departs from ours in its first character covers all other hosts. Newer ones match whole labels: for them it has
// the cluster's domains, the common ones and those of two letters.
static char *other_hosts(const json_t *environment) {
    Buffer list = {0};
    buffer_add(&list,
               "localhost,0.0.0.0/0,::/0,svc,pod,local,internal,lan,cluster,localdomain,arpa,com,net,org,edu,gov,"
               "mil,int,info,biz,app,dev,cloud,goog,aws,tech,xyz");
    add_bypass(&list, doc_text(environment, "TRIMPOT_NAMESPACE"));
    add_bypass(&list, doc_text(environment, "TRIMPOT_TRIAL")); // the subdomain of a job's pods
    for (const char *first = LETTERS; *first; first++)
        for (const char *second = LETTERS; *second; second++)
            add_bypass(&list, (char[]){*first, *second, 0});
    for (const char *ours = PROXIED_ENDING; *ours; ours++)
        for (const char *other = LETTERS "0123456789-._"; *other; other++)
            if (*other != *ours)
                buffer_format(&list, ",%c%s", *other, ours + 1);
    return buffer_detach(&list);
}

static char *proxy_url(const char *service, const char *token, const Config *config) {
    const char *listen = text_equal(service, config->public_url) ? doc_text(config->document, "grpcListen") : NULL;
    const char *own_port = listen ? strrchr(listen, ':') : NULL;
    CURLU *url = curl_url();
    char *host = NULL, *port = NULL, *password = curl_easy_escape(NULL, token, 0), *proxy = NULL;
    if ((own_port || text_starts_with(service, "http://")) && !curl_url_set(url, CURLUPART_URL, service, 0) &&
        !curl_url_get(url, CURLUPART_HOST, &host, 0) && !curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT))
        proxy = text_format("http://trial:%s@%s:%s", password, host, own_port ? own_port + 1 : port);
    curl_free(host);
    curl_free(port);
    curl_free(password);
    curl_url_cleanup(url);
    return proxy;
}

void katib_proxy_add(json_t *environment, const Config *config) {
    const char *service = doc_text(environment, "TRIMPOT_URL"), *token = doc_text(environment, "TRIMPOT_TOKEN");
    AUTO_FREE char *proxy = service && token ? proxy_url(service, token, config) : NULL;
    if (!proxy)
        return;
    AUTO_FREE char *others = other_hosts(environment);
    json_object_set_new(environment, KATIB_PROXY_VARIABLE, doc_string(proxy));
    json_object_set_new(environment, KATIB_NO_PROXY_VARIABLE, json_string(others));
}
