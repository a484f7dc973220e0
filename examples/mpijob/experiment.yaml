# An MPIJob: four ranks on two workers fit one model, adding their gradients with an all-reduce.
# Needs Open MPI, and: pip install mpi4py
#   trimpot run examples/mpijob/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: mpijob}
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 4
  parallelTrialCount: 2
  parameters:
    - {name: rate, parameterType: double, feasibleSpace: {min: 0.01, max: 0.5, distribution: logUniform}}
  trialTemplate:
    trialSpec:
      apiVersion: kubeflow.org/v1
      kind: MPIJob
      spec:
        slotsPerWorker: 2
        mpiReplicaSpecs:
          Launcher:
            template:
              spec:
                containers:
                  - name: launcher
                    command: [mpirun, --allow-run-as-root, --bind-to, none, python3, train.py, "${trialParameters.rate}"]
          Worker:
            replicas: 2
            template:
              spec:
                containers:
                  - name: worker
                    env:
                      - {name: WORKER, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
