// Kubeflow's MPIJob, v1alpha2 and v1. The launcher starts its ranks through the plan's agent.
#include <inttypes.h>

#include "base/text.h"
#include "trialgen/kinds/kubeflow.h"

#define IMPLEMENTATIONS CHOICES("OpenMPI", "IntelMPI", "Intel", "MPICH")

static const JobField SPEC[] = {{"mpiReplicaSpecs", HOLDS_MAP, true},
                                {"slotsPerWorker", HOLDS_INTEGER, .least = 1},
                                {"mainContainer", HOLDS_TEXT},
                                {"mpiDistribution", HOLDS_TEXT, .choices = IMPLEMENTATIONS},
                                {"mpiImplementation", HOLDS_TEXT, .choices = IMPLEMENTATIONS},
                                OPERATOR_FIELDS};
static const Framework MPI = {SPEC,
                              CHOICES("Launcher", "Worker"),
                              CHOICES("Launcher"),
                              CHOICES("Launcher"),
                              .idle_role = "Worker",
                              .restarts_by_limit = true};

static bool recognise(const json_t *job) {
    return object_is(job, KUBEFLOW_GROUP, "MPIJob");
}

static bool is_alpha(const json_t *job) {
    return text_equal(doc_text(job, "apiVersion"), KUBEFLOW_GROUP "v1alpha2");
}

static json_t *primary_labels(const json_t *job) {
    return is_alpha(job) ? json_pack("{s:s}", "mpi_role_type", "launcher") : labels_of_master(job);
}

static char *add_hostfile(Plan *plan, int64_t slots, bool open_mpi) {
    AUTO_BUFFER Buffer hosts = {0};
    for (size_t worker = 1; worker < plan->replicas.count; worker++)
        buffer_format(&hosts, "%s%s%" PRId64 "\n", plan->replicas.items[worker].host, open_mpi ? " slots=" : ":",
                      slots);
    if (!hosts.length)
        buffer_format(&hosts, "localhost%s%" PRId64 "\n", open_mpi ? " slots=" : ":", slots);
    return plan_add_file(plan, "hostfile", buffer_text(&hosts));
}

static void set_up_launcher(Plan *plan, const json_t *job) {
    const char *implementation =
        doc_text(job, doc_get(job, "spec.mpiDistribution") ? "spec.mpiDistribution" : "spec.mpiImplementation");
    bool open_mpi = !implementation || text_equal(implementation, "OpenMPI"),
         mpich = text_equal(implementation, "MPICH");
    AUTO_FREE char *hostfile = add_hostfile(plan, doc_integer(job, "spec.slotsPerWorker", 1), open_mpi);
    Marker agent = plan_marker(MARK_AGENT, 0);
    PlanReplica *launcher = plan->replicas.items;
    plan->needs_agent = true;
    plan_move_path(plan, "/etc/mpi/hostfile", hostfile, NULL);
    plan_move_path(plan, "/etc/mpi/kubexec.sh", agent.text, NULL);
    if (open_mpi) {
        replica_set(launcher, "OMPI_MCA_plm_rsh_agent", "%s", agent.text);
        replica_set(launcher, "OMPI_MCA_orte_default_hostfile", "%s", hostfile);
    } else {
        replica_set(launcher, mpich ? "HYDRA_HOST_FILE" : "I_MPI_HYDRA_HOST_FILE", "%s", hostfile);
    }
    if (!open_mpi || !is_alpha(job)) {
        replica_set(launcher, mpich ? "HYDRA_LAUNCHER" : "I_MPI_HYDRA_BOOTSTRAP", "rsh");
        replica_set(launcher, mpich ? "HYDRA_LAUNCHER_EXEC" : "I_MPI_HYDRA_BOOTSTRAP_EXEC", "%s", agent.text);
    }
    if (is_alpha(job) || launcher->resources.gpus == 0) {
        replica_set(launcher, "NVIDIA_VISIBLE_DEVICES", "%s", "");
        replica_set(launcher, "NVIDIA_DRIVER_CAPABILITIES", "%s", "");
    }
    launcher->decides = true;
    if (launcher->restart == RESTART_NEVER && operator_policy(job, "backoffLimit"))
        launcher->restart = RESTART_ON_FAILURE;
}

static void set_up_worker(PlanReplica *worker, const json_t *job, Faults *faults) {
    const char *name = doc_text(job, "spec.mainContainer");
    worker->may_fail = is_alpha(job);
    array_each (container, &worker->containers)
        if (!name || !*name || text_equal(container->name, name)) {
            container->agent_target = true;
            return;
        }
    faults_error(faults, "spec.mainContainer", "the Worker has no container called \"%s\"", name);
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    if (!operator_lower(&MPI, plan, job, faults))
        return;
    if (plan_find_group(plan, "launcher") < 0) {
        faults_error(faults, "spec.mpiReplicaSpecs.Launcher", "is required");
        return;
    }
    set_up_launcher(plan, job);
    array_each (replica, &plan->replicas) {
        // Each of the three MPI operators labels its pods in its own way.
        json_object_update_new(
            replica->labels, json_pack("{s:s, s:s}", "mpi_role_type", replica->group, "mpi-job-role", replica->group));
        if (replica > plan->replicas.items)
            set_up_worker(replica, job, faults);
    }
}

const JobKind MPI_JOB = {
    .name = "MPIJob",
    .example = "{'apiVersion': 'kubeflow.org/v1', 'kind': 'MPIJob', 'spec': {'mpiReplicaSpecs': {"
               "'Worker': {'replicas': 2, 'template': {'spec': {'containers': [{'name': 'mpi', 'image': "
               "'debian'}]}}}, " EXAMPLE_REPLICA("Launcher", "mpi") "}}}",
    .recognise = recognise,
    .success_type = "Succeeded",
    .container = "mpi",
    .primary_labels = primary_labels,
    .lower = lower,
};
