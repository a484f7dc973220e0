// The tokens of a data folder: the owner's, the read-only one, named ones and trials'. Any thread may call these.
#pragma once

#include "server/config/caller.h"

typedef struct Tokens Tokens;

// Reads the files token, read-only-token, signing-key and named-tokens.json, making those of the first three that are
// missing. TRIMPOT_TOKEN overrides the owner's. With no folder, the tokens are new and kept nowhere.
Tokens *tokens_open(const char *data_folder, Error *error);
void tokens_free(Tokens *tokens);

// Never NULL: an unknown or revoked token has ROLE_NONE. An expired one is still known, so ask caller_is_valid. The
// time that this takes does not tell how much of a token is right.
const Caller *tokens_identify(const Tokens *tokens, const char *token);
const Caller *tokens_owner(const Tokens *tokens);
// Works as the caller's token in links and cookies, for as long as that does, without revealing it. For a role from
// ROLE_READER on. Borrowed.
const char *tokens_alias(const Caller *caller);

// Good for that trial's reports alone, across restarts. The caller frees it.
char *tokens_for_trial(const Tokens *tokens, const char *namespace, const char *trial);
// The same for one attempt, so that a process that outlives its attempt cannot report into the next.
char *tokens_for_attempt(const Tokens *tokens, const char *namespace, const char *trial, int64_t attempt);
// These two are for a token whose role is ROLE_TRIAL. The attempt is 0 if the token is good for all.
bool tokens_names_trial(const char *token, const char *namespace, const char *trial);
int64_t tokens_attempt(const char *token);

// These two return once the change is on disk. `description` is as caller_to_json gives it, and may have the name of a
// token that has expired. The caller frees the new token, of which only a hash is kept.
char *tokens_create(Tokens *tokens, const json_t *description, Error *error);
bool tokens_revoke(Tokens *tokens, const char *name, Error *error);
// The named tokens' descriptions, oldest first.
json_t *tokens_list(const Tokens *tokens);
