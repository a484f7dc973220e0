// The agent that mpirun uses in place of ssh. `trimpot-shim HOST WORD...` hands the command to the shim that it runs
// under, which has it run in that replica, and exits as the command does.
#pragma once

#include "base/buffer.h"

#define AGENT_SOCKET_VARIABLE "TRIMPOT_AGENT_SOCKET"
#define AGENT_KEY_VARIABLE "TRIMPOT_AGENT_KEY"

enum { EXIT_AGENT_FAILED = 255 }; // as with ssh

// The agent's side; returns its exit code.
int agent_main(char **arguments);

// The shim's side. Returns a listening socket, whose name and key our children find in their environment, or -1.
int agent_listen(void);
// Returns the connection, with `HOST COMMAND` in `request`, or -1. `any_user` is for containers, whose
// users are not ours, and which are known by the key alone.
int agent_accept(int listener, bool any_user, Buffer *request);
// Closes the connection. The agent prints `message`, unless it is empty.
void agent_answer(int connection, int exit_code, const char *message);
