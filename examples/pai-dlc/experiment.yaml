# A PAI-DLC job, as a ROS template. It runs the PyTorchJob example's script on two nodes.
# Needs: pip install torch
#   trimpot run examples/pai-dlc/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: pai-dlc}
spec:
  objective: {type: minimize, objectiveMetricName: loss}
  maxTrialCount: 4
  parallelTrialCount: 2
  parameters:
    - {name: rate, parameterType: double, feasibleSpace: {min: 0.01, max: 0.5, distribution: logUniform}}
  trialTemplate:
    trialSpec:
      ROSTemplateFormatVersion: "2015-09-01"
      Parameters:
        rate: {Type: Number} # from the trial
        Nodes: {Type: Number, Default: 2}
      Resources:
        Training:
          Type: ALIYUN::PAIDLC::Job
          Properties:
            DisplayName: linear-model
            WorkspaceId: "12345"
            JobType: PyTorchJob
            JobMaxRunningTimeMinutes: 10
            UserCommand: python3 ../pytorchjob/train.py "$RATE"
            Envs:
              RATE: {Ref: rate}
            JobSpecs:
              - Type: Worker
                PodCount: {Ref: Nodes}
                Image: pytorch/pytorch
                EcsSpec: ecs.c6.large
                UseSpotInstance: false
