// A trial's token is trial/NAMESPACE/NAME/[ATTEMPT/]SIGNATURE, so checking one needs no database. Other tokens are
// looked up by their SHA-256, which is safe to keep: a named token is 256 random bits, so it cannot be guessed from it.
#include "server/config/tokens.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define TRIAL_PREFIX "trial/"

enum { SECRET_BYTES = 32, TOKEN_FILE_LIMIT = 4096, MOST_NAMED_TOKENS = 10000 };

typedef struct {
    char text[2 * SECRET_BYTES + 1];
} Hex;

typedef struct {
    Caller caller; // first, so that a Caller leads to its Entry
    Hex hash, alias;
} Entry;

struct Tokens {
    char *key;
    char *named_path; // NULL if they are kept nowhere
    Entry *owner;
    // `changing` is held while the file is written, and `looking` only for a moment, so no request waits for the disk.
    pthread_mutex_t changing, looking;
    Map by_hash;            // of each token and of its alias; under `looking`
    Map named;              // by name; under `changing`
    ARRAY(Entry *) entries; // revoked ones too, since requests may still point to them; under `changing`
};

static Hex to_hex(unsigned char bytes[SECRET_BYTES]) {
    Hex hex = {0};
    gnutls_hex_encode(&(gnutls_datum_t){bytes, SECRET_BYTES}, hex.text, &(size_t){sizeof hex.text});
    return hex;
}

static Hex sign(const Tokens *tokens, const char *text, size_t length) {
    unsigned char digest[SECRET_BYTES];
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, tokens->key, strlen(tokens->key), text, length, digest) != 0)
        abort(); // only for lack of memory: see base/memory.h
    return to_hex(digest);
}

static Hex hash_of(const char *token) {
    unsigned char digest[SECRET_BYTES];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, token, strlen(token), digest) != 0)
        abort(); // likewise
    return to_hex(digest);
}

// Without the white space that an editor or `echo` leaves around it.
static char *trimmed(const char *text) {
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    return text_slice(text, length);
}

static char *new_secret(const char *path, Error *error) {
    unsigned char bytes[SECRET_BYTES];
    if (gnutls_rnd(GNUTLS_RND_KEY, bytes, sizeof bytes) != 0) {
        error_fill(error, ERROR_SYSTEM, "", "the system gave no random numbers for a token");
        return NULL;
    }
    Hex hex = to_hex(bytes);
    return !path || file_write_atomically(path, hex.text, strlen(hex.text), error) ? text_copy(hex.text) : NULL;
}

static char *open_secret(const char *data_folder, const char *name, Error *error) {
    if (!data_folder)
        return new_secret(NULL, error);
    AUTO_FREE char *path = text_format("%s/%s", data_folder, name);
    AUTO_BUFFER Buffer content = {.limit = TOKEN_FILE_LIMIT};
    if (!file_read(path, &content, error) && error->code != ERROR_NOT_FOUND)
        return NULL;
    AUTO_FREE char *secret = trimmed(buffer_text(&content));
    return *secret ? TAKE(secret) : new_secret(path, error);
}

static char *open_owner_token(const char *data_folder, Error *error) {
    const char *variable = data_folder ? getenv("TRIMPOT_TOKEN") : NULL;
    AUTO_FREE char *given = trimmed(variable ? variable : "");
    return *given ? TAKE(given) : open_secret(data_folder, "token", error);
}

static void set_known(Tokens *tokens, Entry *entry, bool known) {
    const Hex hashes[] = {entry->hash, hash_of(entry->alias.text)};
    pthread_mutex_lock(&tokens->looking);
    for (size_t i = 0; i < COUNT_OF(hashes); i++)
        if (known)
            map_put(&tokens->by_hash, &hashes[i], sizeof(Hex), entry);
        else
            map_remove(&tokens->by_hash, &hashes[i], sizeof(Hex));
    pthread_mutex_unlock(&tokens->looking);
    entry->caller.revoked = !known;
}

static Entry *add_own(Tokens *tokens, Role role, const char *name, const char *token) {
    Entry *entry = NEW(Entry);
    *entry = (Entry){{role, text_copy(name)}, hash_of(token), sign(tokens, token, strlen(token))};
    array_push(&tokens->entries, entry);
    set_known(tokens, entry, true);
    return entry;
}

static void withdraw(Tokens *tokens, const char *name) {
    Entry *entry = map_remove(&tokens->named, TEXT_KEY(name));
    if (entry)
        set_known(tokens, entry, false);
}

// `stored` is a description with `sha256`.
static bool add_named(Tokens *tokens, const json_t *stored) {
    AUTO_FREE Entry *entry = NEW(Entry);
    const char *hash = doc_text(stored, "sha256");
    if (!hash || strlen(hash) != sizeof entry->hash.text - 1 || !caller_from_json(&entry->caller, stored))
        return false;
    memcpy(entry->hash.text, hash, sizeof entry->hash.text);
    entry->alias = sign(tokens, hash, strlen(hash));
    withdraw(tokens, entry->caller.name);
    map_put(&tokens->named, TEXT_KEY(entry->caller.name), entry);
    set_known(tokens, entry, true);
    array_push(&tokens->entries, TAKE(entry));
    return true;
}

static bool read_named(Tokens *tokens, Error *error) {
    AUTO_BUFFER Buffer text = {0};
    if (!file_read(tokens->named_path, &text, error))
        return error->code == ERROR_NOT_FOUND;
    json_auto_t *file = json_loads(buffer_text(&text), 0, NULL);
    const json_t *list = doc_get(file, "tokens");
    bool sound = json_is_array(list);
    for (size_t i = 0; sound && i < json_array_size(list); i++)
        sound = add_named(tokens, json_array_get(list, i));
    return sound || error_set(error, ERROR_SYSTEM, "%s is damaged; restore it, or delete it to end every named token",
                              tokens->named_path);
}

// Writes the named tokens as they will be once `name` has gone and `added`, unless it is NULL, has come.
static bool write_named(const Tokens *tokens, const char *name, json_t *added, Error *error) {
    if (!tokens->named_path)
        return true;
    json_t *list = json_array();
    map_each (each, &tokens->named) {
        const Entry *entry = each->value;
        if (text_equal(entry->caller.name, name))
            continue;
        json_t *stored = caller_to_json(&entry->caller);
        json_object_set_new(stored, "sha256", json_string(entry->hash.text));
        json_array_append_new(list, stored);
    }
    json_array_append(list, added);
    json_auto_t *file = json_pack("{so}", "tokens", list);
    AUTO_BUFFER Buffer text = {0};
    doc_write_json(&text, file, 1);
    return file_write_atomically(tokens->named_path, text.data, text.length, error);
}

Tokens *tokens_open(const char *data_folder, Error *error) {
    AUTO_FREE char *key = open_secret(data_folder, "signing-key", error);
    AUTO_FREE char *owner = key ? open_owner_token(data_folder, error) : NULL;
    AUTO_FREE char *reader = owner ? open_secret(data_folder, "read-only-token", error) : NULL;
    if (!reader)
        return NULL;
    Tokens *tokens = NEW(Tokens);
    *tokens = (Tokens){.key = TAKE(key),
                       .named_path = data_folder ? text_format("%s/named-tokens.json", data_folder) : NULL,
                       .changing = PTHREAD_MUTEX_INITIALIZER,
                       .looking = PTHREAD_MUTEX_INITIALIZER};
    if (tokens->named_path && !read_named(tokens, error)) {
        tokens_free(tokens);
        return NULL;
    }
    // If these two are the same, the lesser role wins.
    tokens->owner = add_own(tokens, ROLE_OWNER, "owner", owner);
    add_own(tokens, ROLE_READER, "read-only", reader);
    return tokens;
}

void tokens_free(Tokens *tokens) {
    if (!tokens)
        return;
    array_each (entry, &tokens->entries) {
        caller_clear(&(*entry)->caller);
        free(*entry);
    }
    array_free(&tokens->entries);
    map_free(&tokens->by_hash);
    map_free(&tokens->named);
    free(tokens->named_path);
    free(tokens->key);
    free(tokens);
}

static bool is_signed(const Tokens *tokens, const char *token) {
    const char *claim_end = strrchr(token, '/') + 1;
    Hex signature = sign(tokens, token, claim_end - token);
    return strlen(claim_end) == sizeof signature.text - 1 &&
           gnutls_memcmp(claim_end, signature.text, sizeof signature.text) == 0;
}

const Caller *tokens_identify(const Tokens *tokens, const char *token) {
    static const Caller stranger = {ROLE_NONE}, trial = {ROLE_TRIAL};
    Hex hash = hash_of(token);
    pthread_mutex_lock((pthread_mutex_t *)&tokens->looking);
    const Entry *entry = map_get(&tokens->by_hash, &hash, sizeof hash);
    pthread_mutex_unlock((pthread_mutex_t *)&tokens->looking);
    if (entry)
        return &entry->caller;
    return text_starts_with(token, TRIAL_PREFIX) && is_signed(tokens, token) ? &trial : &stranger;
}

const Caller *tokens_owner(const Tokens *tokens) {
    return &tokens->owner->caller;
}

const char *tokens_alias(const Caller *caller) {
    return ((const Entry *)caller)->alias.text;
}

static char *with_signature(const Tokens *tokens, const char *claim) {
    return text_format("%s%s", claim, sign(tokens, claim, strlen(claim)).text);
}

char *tokens_for_trial(const Tokens *tokens, const char *namespace, const char *trial) {
    AUTO_FREE char *claim = text_format(TRIAL_PREFIX "%s/%s/", namespace, trial);
    return with_signature(tokens, claim);
}

char *tokens_for_attempt(const Tokens *tokens, const char *namespace, const char *trial, int64_t attempt) {
    AUTO_FREE char *claim = text_format(TRIAL_PREFIX "%s/%s/%" PRId64 "/", namespace, trial, attempt);
    return with_signature(tokens, claim);
}

bool tokens_names_trial(const char *token, const char *namespace, const char *trial) {
    AUTO_FREE char *claim = text_format(TRIAL_PREFIX "%s/%s/", namespace, trial);
    return text_starts_with(token, claim);
}

int64_t tokens_attempt(const char *token) {
    const char *rest = strchr(strchr(token + strlen(TRIAL_PREFIX), '/') + 1, '/') + 1;
    return strchr(rest, '/') ? strtoll(rest, NULL, 10) : 0;
}

static bool check_room(const Tokens *tokens, const char *name, Error *error) {
    const Entry *namesake = map_get(&tokens->named, TEXT_KEY(name));
    if (text_equal(name, "owner") || text_equal(name, "read-only"))
        return error_invalid(error, "name", "\"%s\" is what the data folder's own token is called", name);
    if (namesake && caller_is_valid(&namesake->caller))
        return error_set(error, ERROR_EXISTS, "the token \"%s\" already exists; revoke it first", name);
    return namesake || tokens->named.count < MOST_NAMED_TOKENS ||
           error_set(error, ERROR_INVALID, "the limit of %d named tokens is reached; revoke some", MOST_NAMED_TOKENS);
}

char *tokens_create(Tokens *tokens, const json_t *description, Error *error) {
    const char *name = doc_text(description, "name");
    AUTO_FREE char *token = new_secret(NULL, error);
    if (!token)
        return NULL;
    json_auto_t *stored = json_deep_copy(description);
    json_object_set_new(stored, "sha256", json_string(hash_of(token).text));
    pthread_mutex_lock(&tokens->changing);
    bool made = check_room(tokens, name, error) && write_named(tokens, name, stored, error);
    if (made)
        add_named(tokens, stored);
    pthread_mutex_unlock(&tokens->changing);
    return made ? TAKE(token) : NULL;
}

bool tokens_revoke(Tokens *tokens, const char *name, Error *error) {
    pthread_mutex_lock(&tokens->changing);
    bool revoked = map_get(&tokens->named, TEXT_KEY(name))
                       ? write_named(tokens, name, NULL, error)
                       : error_set(error, ERROR_NOT_FOUND, "there is no named token \"%.100s\"", name);
    if (revoked)
        withdraw(tokens, name);
    pthread_mutex_unlock(&tokens->changing);
    return revoked;
}

json_t *tokens_list(const Tokens *tokens) {
    json_t *list = json_array();
    pthread_mutex_lock((pthread_mutex_t *)&tokens->changing);
    map_each (each, &tokens->named) {
        const Caller *caller = each->value;
        json_t *description = caller_to_json(caller);
        if (!caller_is_valid(caller))
            json_object_set_new(description, "expired", json_true());
        json_array_append_new(list, description);
    }
    pthread_mutex_unlock((pthread_mutex_t *)&tokens->changing);
    return list;
}
