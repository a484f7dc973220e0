# A TFJob: two workers fit one model with MultiWorkerMirroredStrategy.
# Needs: pip install tensorflow-cpu
#   trimpot run examples/tfjob/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: tfjob}
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 4
  parallelTrialCount: 2
  parameters:
    - {name: rate, parameterType: double, feasibleSpace: {min: 0.01, max: 0.5, distribution: logUniform}}
  trialTemplate:
    trialSpec:
      apiVersion: kubeflow.org/v1
      kind: TFJob
      spec:
        tfReplicaSpecs:
          Chief:
            template: &pod
              spec:
                containers:
                  - name: tensorflow
                    command: [python3, train.py, "${trialParameters.rate}"]
          Worker: {replicas: 1, template: *pod}
