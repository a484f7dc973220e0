// Who may do what. Tokens are immutable once opened, so threads share them.
#pragma once

#include "base/error.h"

typedef enum { ROLE_NONE, ROLE_TRIAL, ROLE_READER, ROLE_OWNER } Role;

typedef struct Tokens Tokens;

// Reads the files token, read-only-token and signing-key of a data folder, making those that are missing.
// TRIMPOT_TOKEN overrides the owner's. With no folder, the tokens are new and kept nowhere.
Tokens *tokens_open(const char *data_folder, Error *error);
void tokens_free(Tokens *tokens);

// Good for that trial's reports alone, across restarts. The caller frees it.
char *tokens_for_trial(const Tokens *tokens, const char *namespace, const char *trial);
// Stands for the owner's or the reader's token in links and cookies, until that token changes, without revealing it.
// Borrowed.
const char *tokens_stand_in(const Tokens *tokens, Role role);

// The time that these take does not tell how much of a token is right.
Role tokens_role(const Tokens *tokens, const char *token);
// For a token whose role is ROLE_TRIAL.
bool tokens_names_trial(const char *token, const char *namespace, const char *trial);
