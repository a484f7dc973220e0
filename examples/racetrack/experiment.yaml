# A Racetrack job: each trial calls the entry point's perform, from a checkout of this repository.
# Needs git, and this folder committed.
#   trimpot run examples/racetrack/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: racetrack}
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 4
  parallelTrialCount: 2
  parameters:
    - {name: rate, parameterType: double, feasibleSpace: {min: 0.01, max: 0.5, distribution: logUniform}}
  trialTemplate:
    trialSpec:
      extends: job.yaml
      git:
        remote: ../.. # leave this out to tune, and export, what job.yaml's remote holds
      runtime_env:
        STEPS: 20
