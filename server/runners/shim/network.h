// Addresses and ports for replicas.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

// A TCP port that is free on this machine, and that no other shim takes for as long as we live. 0 if there is none.
int network_reserve_port(void);
// The address by which Slurm knows this node. The caller frees it.
char *network_slurm_address(void);

// An address in Linux's abstract name space, which is freed when its holder dies and leaves no file behind.
struct sockaddr_un network_local_address(const char *name);
