#include "server/notify/sender.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/transfers.h"

enum { TIMEOUT_SECONDS = 15 };

struct Sender {
    SenderDone *done;
    void *context;
    Loop *loop;
    Transfers *transfers;
    struct curl_slist *headers;
    Map posts; // under way, by id
};

typedef struct {
    Sender *sender;
    int64_t id;
    char *url, *body;
    CURL *request;
} Post;

static void free_post(Post *post) {
    map_remove(&post->sender->posts, ID_KEY(post->id));
    free(post->url);
    free(post->body);
    free(post);
}

static size_t discard(char *bytes, size_t size, size_t count, void *unused) {
    return size * count;
}

static void finish(void *argument, CURL *request, CURLcode result) {
    Post *post = argument;
    long status = 0;
    curl_easy_getinfo(request, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(request);
    AUTO_FREE char *failure = status < 200   ? text_copy(curl_easy_strerror(result))
                              : status < 300 ? NULL
                                             : text_format("the receiver answered with the status %ld%s", status,
                                                           status < 400 ? ", and redirects are not followed" : "");
    post->sender->done(post->sender->context, post->id, failure);
    free_post(post);
}

static void begin(void *argument) {
    Post *post = argument;
    Sender *sender = post->sender;
    CURL *request = post->request = curl_easy_init();
    curl_easy_setopt(request, CURLOPT_URL, post->url);
    curl_easy_setopt(request, CURLOPT_POSTFIELDS, post->body);
    curl_easy_setopt(request, CURLOPT_HTTPHEADER, sender->headers);
    curl_easy_setopt(request, CURLOPT_USERAGENT, "trimpot/" TRIMPOT_VERSION);
    curl_easy_setopt(request, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, discard);
    if (getenv("SSL_CERT_FILE"))
        curl_easy_setopt(request, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    map_put(&sender->posts, ID_KEY(post->id), post);
    transfers_start(sender->transfers, request, finish, post);
}

void sender_post(Sender *sender, int64_t id, const char *url, const char *body) {
    loop_post(sender->loop, begin, memory_copy(&(Post){sender, id, text_copy(url), text_copy(body)}, sizeof(Post)));
}

static void set_up(void *argument) {
    Sender *sender = argument;
    sender->transfers = transfers_new(sender->loop, 0);
    sender->headers = curl_slist_append(NULL, "Content-Type: application/json");
}

Sender *sender_start(SenderDone *done, void *context, Error *error) {
    Loop *loop = loop_start("webhooks", NULL, NULL, error);
    if (!loop)
        return NULL;
    Sender *sender = memory_copy(&(Sender){done, context, loop}, sizeof *sender);
    loop_post(loop, set_up, sender);
    return sender;
}

static void tear_down(void *argument) {
    Sender *sender = argument;
    map_each (entry, &sender->posts) {
        Post *post = entry->value;
        transfers_cancel(sender->transfers, post->request);
        free_post(post);
    }
    map_free(&sender->posts);
    transfers_free(sender->transfers);
    curl_slist_free_all(sender->headers);
}

void sender_stop(Sender *sender) {
    if (!sender)
        return;
    loop_post(sender->loop, tear_down, sender);
    loop_stop(sender->loop);
    free(sender);
}
