// Who may do what. Tokens are immutable once opened, so threads share them.
#pragma once

#include "base/error.h"

typedef struct Tokens Tokens;

// Reads the tokens of a data folder, making those that are missing. TRIMPOT_TOKEN overrides the owner's.
Tokens *tokens_open(const char *data_folder, Error *error);
void tokens_free(Tokens *tokens);

// Good for that trial's reports alone, across restarts. The caller frees it.
char *tokens_for_trial(const Tokens *tokens, const char *namespace, const char *trial);
