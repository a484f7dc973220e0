# trimpot run examples/lightning/experiment.yaml (needs lightning)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: lightning
spec:
  objective:
    type: minimize
    objectiveMetricName: val_loss
    stepMetricName: epoch
    additionalMetricNames: [train_loss]
    metricStrategies: [{name: train_loss, value: atBest}]
  earlyStopping: {algorithmName: asha}
  maxTrialCount: 12
  parallelTrialCount: 2
  parameters:
    - {name: lr, parameterType: double, feasibleSpace: {min: 0.0001, max: 0.1, distribution: logUniform}}
    - {name: batch, parameterType: discrete, feasibleSpace: {list: [8, 16, 32]}}
  metricsCollectorSpec:
    collector: {kind: File}
    source:
      fileSystemPath: {path: /logs/metrics.csv, format: CSV}
  trialTemplate:
    command: [python3, train.py, "--lr=${trialParameters.lr}", "--batch-size=${trialParameters.batch}", --logs=/logs]
