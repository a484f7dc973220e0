# An XGBoostJob: two processes grow the same trees, each from its share of the data.
# Needs: pip install xgboost-cpu
#   trimpot run examples/xgboostjob/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: xgboostjob}
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 4
  parallelTrialCount: 2
  parameters:
    - {name: rate, parameterType: double, feasibleSpace: {min: 0.01, max: 0.5, distribution: logUniform}}
  trialTemplate:
    trialSpec:
      apiVersion: kubeflow.org/v1
      kind: XGBoostJob
      spec:
        xgbReplicaSpecs:
          Master:
            template: &pod
              spec:
                containers:
                  - name: xgboost
                    command: [python3, train.py, "${trialParameters.rate}"]
          Worker: {replicas: 1, template: *pod}
