# trimpot run examples/digits/experiment.yaml (needs scikit-learn)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: digits
spec:
  objective: {type: maximize, objectiveMetricName: accuracy}
  maxTrialCount: 20
  parallelTrialCount: 2
  parameters:
    - {name: C, parameterType: double, feasibleSpace: {min: 0.01, max: 100, distribution: logUniform}}
    - {name: gamma, parameterType: double, feasibleSpace: {min: 0.00001, max: 0.1, distribution: logUniform}}
  trialTemplate:
    command: [python3, train.py, "--C=${trialParameters.C}", "--gamma=${trialParameters.gamma}"]
