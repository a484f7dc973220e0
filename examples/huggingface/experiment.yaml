# trimpot run examples/huggingface/experiment.yaml (needs transformers, accelerate and torch)
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: huggingface
spec:
  objective:
    type: minimize
    objectiveMetricName: eval_loss
    stepMetricName: epoch
    additionalMetricNames: [eval_accuracy]
    metricStrategies: [{name: eval_accuracy, value: atBest}]
  earlyStopping: {algorithmName: asha}
  maxTrialCount: 12
  parallelTrialCount: 2
  parameters:
    - {name: lr, parameterType: double, feasibleSpace: {min: 0.0001, max: 0.03, distribution: logUniform}}
  metricsCollectorSpec:
    source:
      filter: {style: colon}
  trialTemplate:
    command:
      - python3
      - train.py
      - --learning_rate=${trialParameters.lr}
      - --output_dir=$(TRIMPOT_TRIAL_DIR)
      - --num_train_epochs=9
      - --eval_strategy=epoch
      - --save_strategy=no
