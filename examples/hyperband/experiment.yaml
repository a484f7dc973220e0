# trimpot run examples/hyperband/experiment.yaml (needs scikit-learn)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: hyperband
spec:
  objective: {type: maximize, objectiveMetricName: accuracy}
  algorithm:
    algorithmName: hyperband
    algorithmSettings:
      - {name: resource_name, value: epochs}
      - {name: r_l, value: "9"}
      - {name: eta, value: "3"}
  parallelTrialCount: 2 # it ends by itself, after 22 trials
  parameters:
    - {name: lr, parameterType: double, feasibleSpace: {min: 0.0001, max: 0.3, distribution: logUniform}}
    - {name: width, parameterType: int, feasibleSpace: {min: 8, max: 128, distribution: logUniform}}
    - {name: epochs, parameterType: int, feasibleSpace: {min: 1, max: 9}}
  trialTemplate:
    command:
      - python3
      - train.py
      - --lr=${trialParameters.lr}
      - --width=${trialParameters.width}
      - --epochs=${trialParameters.epochs}
    env: [{name: OMP_NUM_THREADS, value: "1"}]
