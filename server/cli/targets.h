// What a command's operands refer to, in any form that a kubectl user would type:
//   NAME...   KIND NAME...   KIND/NAME...   FILE...   -f FILE   [KIND] -l SELECTOR   [KIND] --all
#pragma once

#include "server/cli/objects.h"

extern const Flag flag_all, flag_all_namespaces, flag_selector;

// For the `kinds` below: those that a command acts on, in the order in which a bare name is looked for.
#define KINDS(...) ((const Kind *const[]){__VA_ARGS__, NULL})

// From --namespace, else TRIMPOT_NAMESPACE, else "default"; NULL with --all-namespaces.
const char *targets_namespace(const Arguments *arguments);
// The kind if the first operand is one, such as `experiments`; otherwise NULL.
const Kind *targets_kind(const Arguments *arguments);

// Fetches the object that has that name. The error says where else to look.
json_t *targets_find(Client *client, const Kind *const *kinds, const char *namespace, const char *name, Error *error);
// Appends all that the operands refer to, as the service has it, to `objects`. Prints what is wrong or missing.
ExitStatus targets_fetch(json_t *objects, Client *client, const Arguments *arguments, const Kind *const *kinds);
// The same, but one that is missing is only noted.
ExitStatus targets_fetch_remaining(json_t *objects, Client *client, const Arguments *arguments,
                                   const Kind *const *kinds);

typedef ExitStatus TargetAction(Client *client, const Arguments *arguments, json_t *object);

// A whole command: connects, fetches the targets and acts on each. Returns the worst status.
ExitStatus targets_act(const Arguments *arguments, Otherwise otherwise, const Kind *const *kinds, TargetAction *act);
