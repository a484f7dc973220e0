#include "server/runners/shim/engine.h"

#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "server/runners/protocol.h"

enum { LARGEST_REPLY = 4 << 20, LEAST_MILLICORES = 10 };

static const Micros COMMAND_TIMEOUT = 120 * SECOND;

static void add_words(Words *words, const char *const *more) {
    for (; *more; more++)
        array_push(words, *more);
}

Words engine_command(const Engine *engine, const char *const *words) {
    Words command = {0};
    array_each (word, &engine->command)
        array_push(&command, *word);
    add_words(&command, words);
    return command;
}

bool engine_ask(const Engine *engine, const char *const *words, Buffer *reply, Error *error) {
    Words command = engine_command(engine, words);
    array_push(&command, NULL);
    reply->limit = LARGEST_REPLY;
    bool answered = process_run(&(Command){command.items, .timeout = COMMAND_TIMEOUT}, reply, error);
    array_free(&command);
    return answered;
}

// By what it says and not by its name, since `docker` is often Podman.
static bool identify(Engine *engine, const Job *job, const char *program, Error *error) {
    AUTO_BUFFER Buffer version = {0};
    *engine = (Engine){0};
    array_push(&engine->command, program);
    array_each (option, &job->engine_options)
        array_push(&engine->command, *option);
    if (!engine_ask(engine, WORDS("--version"), &version, error)) {
        array_free(&engine->command);
        return false;
    }
    const char *text = buffer_text(&version);
    engine->kind = strcasestr(text, "podman")                                         ? ENGINE_PODMAN
                   : strcasestr(text, "apptainer") || strcasestr(text, "singularity") ? ENGINE_APPTAINER
                                                                                      : ENGINE_DOCKER;
    return true;
}

const Engine *engine_find(const Job *job, Error *error) {
    static Engine engine;
    if (engine.command.count)
        return &engine;
    if (getauxval(AT_BASE)) {
        error_fill(error, ERROR_SYSTEM, "",
                   SHIM_NAME " runs inside containers, so it must be built with a static libc");
        return NULL;
    }
    if (identify(&engine, job, job->engine ?: "podman", error) ||
        (!job->engine && error->code == ERROR_NOT_FOUND && identify(&engine, job, "docker", error)))
        return &engine;
    error_fill(error, ERROR_SYSTEM, "", "cannot run containers: %s; install it, or set %s in the configuration",
               job->engine || error->code != ERROR_NOT_FOUND ? error->message : "neither podman nor docker is on PATH",
               job->on_slurm ? "slurm.containers.program" : "containers.program");
    return NULL;
}

// All three read it as a line of CSV, so any path can be quoted.
static void add_mount(Words *command, const char *source, const char *target, bool read_only) {
    AUTO_FREE char *from = text_replace(source, "\"", "\"\""), *to = text_replace(target, "\"", "\"\"");
    add_words(command, WORDS("--mount", text_format("type=bind,\"source=%s\",\"destination=%s\"%s", from, to,
                                                    read_only ? ",readonly" : "")));
}

static void add_limits(Words *command, const Process *process) {
    // Docker refuses more CPUs than the machine has.
    int64_t millicores = MIN(MAX(process->millicores, LEAST_MILLICORES), sysconf(_SC_NPROCESSORS_ONLN) * 1000);
    if (process->millicores)
        array_push(command, text_format("--cpus=%.3f", (double)millicores / 1000));
    if (process->memory)
        add_words(command, WORDS(text_format("--memory=%" PRId64, process->memory),
                                 text_format("--memory-swap=%" PRId64, process->memory)));
}

// Those that the service or Slurm has handed out, or NULL.
static const char *gpus_of(const Job *job, const Process *process) {
    const char *gpus = job->on_slurm ? getenv("CUDA_VISIBLE_DEVICES") : process->gpus;
    return gpus && *gpus ? gpus : NULL;
}

static void add_gpus(Words *command, EngineKind kind, const char *gpus) {
    if (kind == ENGINE_APPTAINER) {
        array_push(command, "--nv");
    } else if (kind == ENGINE_DOCKER) {
        array_push(command, text_format("--gpus=\"device=%s\"", gpus));
    } else {
        AUTO_FREE char *list = text_copy(gpus);
        for (char *rest = list, *id; (id = strsep(&rest, ","));)
            array_push(command, text_format("--device=nvidia.com/gpu=%s", id));
    }
}

const char *engine_visible_gpus(const Engine *engine, const Job *job, const Process *process) {
    const char *gpus = gpus_of(job, process);
    if (!gpus || engine->kind == ENGINE_APPTAINER)
        return gpus;
    Buffer numbers = {0}; // the container has only its own, numbered anew
    buffer_add(&numbers, "0");
    for (int number = 1; (gpus = strchr(gpus, ',')); gpus++)
        buffer_format(&numbers, ",%d", number++);
    return numbers.data;
}

static char *attempt_label(const Job *job) {
    return text_format("trimpot.attempt=%" PRId64, job->mark);
}

static bool is_configured(const Job *job, const char *option) {
    array_each (configured, &job->run_options)
        if (text_starts_with(*configured, option))
            return true;
    return false;
}

Words engine_run_command(const Engine *engine, const Job *job, const Process *process, const char *image,
                         bool as_root) {
    Words command;
    if (engine->kind == ENGINE_APPTAINER) {
        command = engine_command(engine, WORDS("--silent", "exec", "--cleanenv", "--no-eval"));
    } else {
        command = engine_command(engine, WORDS("run", "--rm", "--interactive", "--sig-proxy=false", "--log-driver=none",
                                               "--security-opt=label=disable", "--entrypoint", SHIM_IN_CONTAINER,
                                               "--label", attempt_label(job)));
        if (!is_configured(job, "--net"))
            array_push(&command, "--network=host");
        // PyTorch's loaders need more than a container's own, and replicas talk through it.
        if (!is_configured(job, "--ipc") && !is_configured(job, "--shm-size"))
            add_mount(&command, "/dev/shm", "/dev/shm", false);
        add_limits(&command, process);
    }
    if (gpus_of(job, process))
        add_gpus(&command, engine->kind, gpus_of(job, process));
    AUTO_FREE char *shim = process_sibling(SHIM_NAME);
    add_mount(&command, shim, SHIM_IN_CONTAINER, true);
    array_each (mount, &process->mounts)
        add_mount(&command, mount->source, mount->target, mount->read_only);
    array_each (option, &job->run_options)
        array_push(&command, *option);
    if (as_root)
        array_push(&command, "--user=0:0");
    array_push(&command, image);
    if (engine->kind == ENGINE_APPTAINER)
        array_push(&command, SHIM_IN_CONTAINER);
    return command;
}

void engine_remove_containers(const Engine *engine, const Job *job) {
    AUTO_FREE char *label = attempt_label(job), *filter = text_format("label=%s", label);
    AUTO_BUFFER Buffer ids = {0}, ignored = {0};
    if (engine->kind == ENGINE_APPTAINER ||
        !engine_ask(engine, WORDS("ps", "--all", "--quiet", "--filter", filter), &ids, &(Error){0}) || !ids.length)
        return;
    Words words = {0};
    add_words(&words, WORDS("rm", "--force", "--volumes"));
    if (engine->kind == ENGINE_PODMAN)
        array_push(&words, "--time=0");
    for (char *rest = ids.data, *id; (id = strsep(&rest, "\n")) && *id;)
        array_push(&words, id);
    array_push(&words, NULL);
    engine_ask(engine, words.items, &ignored, &(Error){0});
    array_free(&words);
}
