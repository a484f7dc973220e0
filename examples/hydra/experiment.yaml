# trimpot run examples/hydra/experiment.yaml (needs hydra-core)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: hydra
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 12
  parallelTrialCount: 2
  parameters:
    - {name: optimiser, parameterType: categorical, feasibleSpace: {list: [sgd, sign]}}
    - {name: lr, parameterType: double, feasibleSpace: {min: 0.001, max: 1, distribution: logUniform}}
    - name: momentum
      parameterType: double
      feasibleSpace: {min: 0, max: 0.9}
      when: {parameter: optimiser, in: [sgd]}
  trialTemplate:
    command:
      - python3
      - train.py
      - optim.name=${trialParameters.optimiser}
      - optim.lr=${trialParameters.lr}
      - optim.momentum=${trialParameters.momentum}
      - hydra.run.dir=$(TRIMPOT_TRIAL_DIR)
