// One shim's part in an attempt. The rules that it follows are at the top of trialgen/plan.h.
//
// There are two parts. The leader (leader.c) prepares the attempt, judges it and records it; a host (host.c) runs
// replicas. Usually one shim plays both. When a job is spread over nodes, each replica has a shim of its own as its
// host, called a member. The parts speak only in events, which every shim sees in the leader's order, so neither knows
// where the other is.
#pragma once

#include "server/runners/record.h"
#include "server/runners/shim/link.h"
#include "server/runners/shim/output.h"
#include "server/runners/shim/tree.h"

#define DISK_WAS_FULL "the disk of its folder was full"

typedef struct {
    size_t next_init, running; // `running` counts no sidecars
    bool ready, reported;      // its containers have been started; its end has been published
} Hosted;

typedef struct {
    int request, connection;
} AgentCall;

typedef struct {
    Job job;
    ProcessTree tree;
    Outputs outputs;
    Link link;
    Events events; // to be handled
    // The leader's.
    int record_file;
    Record record;
    Micros decided_at;
    size_t bound, next_step, succeeded, failed; // the last two count replicas that decide
    // The host's.
    Hosted *hosted; // by replica
    int listener, requests;
    ARRAY(AgentCall) calls;
    Events commands; // for replicas that are not ready
    char *scratch;   // a folder for the agent's commands, once there has been one
} Shim;

// Returns when the attempt has ended and no process of ours is left. `signals` is a signalfd.
void shim_run(Shim *shim, int signals);
// Tells every shim, this one too, once the present event has been handled. The text may be NULL, and is copied.
void shim_publish(Shim *shim, Event event);
void shim_end(Shim *shim, RecordOutcome outcome, const char *reason);

// `launch` is for the members.
void leader_spread(Shim *shim, const Buffer *launch);
void leader_handle(Shim *shim, const Event *event);
void leader_reap(Shim *shim, const Child *child, int status);

void host_begin(Shim *shim);
void host_handle(Shim *shim, const Event *event);
void host_reap(Shim *shim, const Child *child, int status);
void host_take_agent_call(Shim *shim);
void host_remove_scratch(const Shim *shim);
// Makes our logs with metrics durable, so that a power cut cannot keep a result and lose its metrics.
void host_sync_logs(const Shim *shim);
