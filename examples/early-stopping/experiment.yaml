# trimpot run examples/early-stopping/experiment.yaml (needs scikit-learn)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: early-stopping
spec:
  objective: {type: maximize, objectiveMetricName: accuracy}
  earlyStopping: {algorithmName: auto}
  cost: {max: 90} # seconds, over all trials
  parallelTrialCount: 2
  parameters:
    - {name: lr, parameterType: double, feasibleSpace: {min: 0.00001, max: 0.3, distribution: logUniform}}
    - {name: width, parameterType: int, feasibleSpace: {min: 8, max: 128, distribution: logUniform}}
  trialTemplate:
    command: [python3, train.py, "--lr=${trialParameters.lr}", "--width=${trialParameters.width}"]
    env: [{name: OMP_NUM_THREADS, value: "1"}]
