// A trial's token is trial/NAMESPACE/NAME/SIGNATURE, so checking one needs no database. Other tokens are compared by
// their signatures, which all have one length.
#include "server/config/tokens.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define TRIAL_PREFIX "trial/"

enum { SECRET_BYTES = 32, TOKEN_FILE_LIMIT = 4096 };

typedef struct {
    char text[2 * SECRET_BYTES + 1];
} Hex;

struct Tokens {
    char *key;
    Hex stand_ins[ROLE_OWNER + 1];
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

static bool matches(const char *text, const Hex *secret) {
    return strlen(text) == sizeof secret->text - 1 && gnutls_memcmp(text, secret->text, sizeof secret->text) == 0;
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

Tokens *tokens_open(const char *data_folder, Error *error) {
    AUTO_FREE char *key = open_secret(data_folder, "signing-key", error);
    AUTO_FREE char *owner = key ? open_owner_token(data_folder, error) : NULL;
    AUTO_FREE char *reader = owner ? open_secret(data_folder, "read-only-token", error) : NULL;
    if (!reader)
        return NULL;
    Tokens *tokens = NEW(Tokens);
    tokens->key = TAKE(key);
    tokens->stand_ins[ROLE_OWNER] = sign(tokens, owner, strlen(owner));
    tokens->stand_ins[ROLE_READER] = sign(tokens, reader, strlen(reader));
    return tokens;
}

void tokens_free(Tokens *tokens) {
    if (tokens)
        free(tokens->key);
    free(tokens);
}

char *tokens_for_trial(const Tokens *tokens, const char *namespace, const char *trial) {
    AUTO_FREE char *claim = text_format(TRIAL_PREFIX "%s/%s/", namespace, trial);
    return text_format("%s%s", claim, sign(tokens, claim, strlen(claim)).text);
}

const char *tokens_stand_in(const Tokens *tokens, Role role) {
    return tokens->stand_ins[role].text;
}

Role tokens_role(const Tokens *tokens, const char *token) {
    Hex signature = sign(tokens, token, strlen(token));
    for (Role role = ROLE_READER; role <= ROLE_OWNER; role++)
        if (matches(signature.text, &tokens->stand_ins[role]) || matches(token, &tokens->stand_ins[role]))
            return role;
    if (!text_starts_with(token, TRIAL_PREFIX))
        return ROLE_NONE;
    const char *claim_end = strrchr(token, '/') + 1;
    signature = sign(tokens, token, claim_end - token);
    return matches(claim_end, &signature) ? ROLE_TRIAL : ROLE_NONE;
}

bool tokens_names_trial(const char *token, const char *namespace, const char *trial) {
    AUTO_FREE char *claim = text_format(TRIAL_PREFIX "%s/%s/", namespace, trial);
    return text_starts_with(token, claim);
}
