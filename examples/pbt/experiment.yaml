# trimpot run examples/pbt/experiment.yaml (needs scikit-learn)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: pbt
spec:
  objective:
    type: minimize
    objectiveMetricName: loss
    additionalMetricNames: [accuracy]
    metricStrategies: [{name: accuracy, value: atBest}]
  algorithm:
    algorithmName: pbt
    algorithmSettings:
      - {name: suggestion_trial_dir, value: /checkpoints}
      - {name: n_population, value: "5"}
      - {name: truncation_threshold, value: "0.4"}
  maxTrialCount: 25 # five generations
  parallelTrialCount: 2
  parameters:
    - {name: lr, parameterType: double, feasibleSpace: {min: 0.001, max: 0.2, distribution: logUniform}}
  trialTemplate:
    # /checkpoints is rewritten to a folder of each trial's own, which starts as a copy of its parent's.
    command: [python3, train.py, "--lr=${trialParameters.lr}", --checkpoints=/checkpoints]
    env: [{name: OMP_NUM_THREADS, value: "1"}]
