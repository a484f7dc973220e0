# trimpot run examples/enas/experiment.yaml (needs scikit-learn)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: enas
spec:
  objective: {type: maximize, objectiveMetricName: accuracy}
  algorithm: {algorithmName: enas}
  maxTrialCount: 30
  parallelTrialCount: 2
  nasConfig:
    graphConfig: {numLayers: 3, inputSizes: [64], outputSizes: [10]}
    operations:
      - operationType: dense
        parameters:
          - {name: units, parameterType: categorical, feasibleSpace: {list: ["4", "16", "64"]}}
          - {name: activation, parameterType: categorical, feasibleSpace: {list: [relu, tanh]}}
  trialTemplate:
    trialParameters:
      - {name: architecture, reference: architecture}
      - {name: config, reference: nn_config}
    command: [python3, train.py, "--architecture=${trialParameters.architecture}", "--config=${trialParameters.config}"]
    env: [{name: OMP_NUM_THREADS, value: "1"}]
