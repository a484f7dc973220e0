# A PyTorchJob: two processes fit one model with torch.distributed.
# Needs: pip install torch
#   trimpot run examples/pytorchjob/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: pytorchjob}
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 4
  parallelTrialCount: 2
  parameters:
    - {name: rate, parameterType: double, feasibleSpace: {min: 0.01, max: 0.5, distribution: logUniform}}
  trialTemplate:
    trialSpec:
      apiVersion: kubeflow.org/v1
      kind: PyTorchJob
      spec:
        pytorchReplicaSpecs:
          Master:
            template: &pod
              spec:
                containers:
                  - name: pytorch
                    command: [python3, train.py, "${trialParameters.rate}"]
          Worker: {replicas: 1, template: *pod}
