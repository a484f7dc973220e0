# An MXJob: two workers fit one model through a parameter server, with dist_sync.
# Needs, on Python 3.11 or older: pip install mxnet==1.9.1 'numpy<1.24'
#   trimpot run examples/mxjob/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: mxjob}
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 4
  parallelTrialCount: 2
  parameters:
    - {name: rate, parameterType: double, feasibleSpace: {min: 0.01, max: 0.5, distribution: logUniform}}
  trialTemplate:
    trialSpec:
      apiVersion: kubeflow.org/v1
      kind: MXJob
      spec:
        mxReplicaSpecs:
          Scheduler:
            template: &pod
              spec:
                containers:
                  - name: mxnet
                    command: [python3, train.py, "${trialParameters.rate}"]
                    env: # without it, MXNet looks for a network interface other than loopback
                      - {name: DMLC_NODE_HOST, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          Server: {replicas: 1, template: *pod}
          Worker: {replicas: 2, template: *pod}
