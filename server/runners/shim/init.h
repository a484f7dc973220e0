// The shim inside a container, where it is the first process. With it, a process in a container gets its signals and
// its grace as any other does; a program that is itself the first process ignores TERM, and its exit kills the rest.
//
// It reads a launch of one process on stdin. Any further byte stops the process, and the end of stdin kills it, so a
// container never outlives the shim that started it. Its record has a message if the process did not simply run.
#pragma once

// Returns the process's exit code. `signals` is a signalfd.
int init_run(int signals);
// Gives all that is in the folder to the folder's owner. Returns an exit code.
int init_reclaim(const char *folder);
