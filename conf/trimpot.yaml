# Configuration of `trimpot serve --config FILE`. Every key is optional, and an unknown key is refused.
# Values that are not commented out are the defaults. Relative paths start in this file's folder.

# The service's address. Beyond loopback it needs `tls`, or `allowInsecure`.
listen: 127.0.0.1:8080
allowInsecure: false

# Serves HTTPS. With `tls: {}`, a certificate is made on first use and kept in the data folder.
# tls:
#   certificate: /etc/trimpot/certificate.pem
#   key: /etc/trimpot/key.pem

# How trials on other machines (Kubernetes, Slurm) reach the service.
# publicUrl: https://tuning.example.org:8080
# A port without TLS for Katib's gRPC, if publicUrl is HTTPS or a reverse proxy. Beyond loopback it needs allowInsecure.
# grpcListen: 0.0.0.0:6789

# Holds a folder for each trial. The default is `trials` in the data folder; for Slurm, choose a shared disk.
# trialsFolder: /scratch/trimpot

# The runner of an experiment that names none: local, kubernetes, slurm, pai-dlc or external.
runner: local

# Runners that editors may use besides external. Their trials have the service's own rights: one on this host or on
# Slurm can read the owner's token, and one on Kubernetes can do what the service's credentials allow.
editorRunners: []

# Trials running on this host at once, shared fairly between experiments.
maxRunningTrials: 1024

# GPUs to hand out for nvidia.com/gpu requests. The default comes from CUDA_VISIBLE_DEVICES, else from nvidia-smi.
# gpus: [0, 1]

# Keeps the files of only this many best trials of each experiment; 0 keeps all. Logs and results are always kept.
keepBestTrials: 0

# Time between TERM and KILL when a trial is stopped, unless its job sets terminationGracePeriodSeconds.
stopGraceSeconds: 30

# The service's own log, on stderr.
log:
  level: info # debug, info, warning or error
  format: text # or json, one object a line

limits:
  documentBytes: 4194304 # a request body or manifest
  documentDepth: 64
  documentNodes: 500000 # with YAML aliases expanded
  parameters: 1000
  listEntries: 10000 # in any list of a manifest
  parallelTrials: 10000 # the largest parallelTrialCount
  logLineBytes: 1048576 # of a log line that is read for metrics
  uploadBytes: 1073741824 # files that workers may upload for each trial
  logBytes: 1073741824 # log kept for each attempt: its newest part

# The webhooks of spec.notify.
notify:
  hosts: [] # the only ones that are called, such as hooks.slack.com or "alerts.example.org:443"
  stalledSeconds: 600 # with no running trial, before the event Stalled
  retrySeconds: 86400 # an event that still fails at this age is dropped

containers: # runs trials in their images, on this machine
  default: false # trialTemplate.container, for a job that names its images
  # program: docker # by default podman, or else docker
  # globalOptions: [--runtime=runc]
  # runOptions: ["--volume=/data:/data:ro"]

# The kubernetes runner.
kubernetes:
  # kubeconfig: /etc/trimpot/kubeconfig # else KUBECONFIG, ~/.kube/config, or the pod's service account
  # context: research
  # namespace: tuning # for every job; else each experiment's own
  # sidecarImage: registry.example.org/trimpot:0.1.0 # for the File and TensorFlowEvent collectors
  # trialsVolume: {persistentVolumeClaim: {claimName: trials}} # holds trialsFolder, so that pods get their folders
  maxLogStreams: 500 # pod logs followed at once; the others are fetched every 10 seconds

# The slurm runner. An experiment's annotations trimpot/slurm-partition, -account and -time override these, and
# trimpot/slurm-options adds to the options.
slurm:
  # partition: gpu
  # account: research
  # time: "4:00:00"
  # options: [--qos=short, --constraint=a100]
  pollSeconds: 5 # between two runs of squeue, for all trials together
  containers: # for trialTemplate.container; also takes globalOptions and runOptions
    program: apptainer

paiDlc:
  # The pai-dlc runner, which submits jobs to Alibaba Cloud.
  # region: cn-hangzhou
  # endpoint: pai-dlc-vpc.cn-hangzhou.aliyuncs.com
  # workspaceId: "12345" # these two are for a template that is a plain command
  # ecsSpec: ecs.c6.large
  pollSeconds: 10
  delaySeconds: 30
  # On the other runners, what a job's CodeSourceId and DataSourceIds stand for.
  codeSources: {}
  #  code-1abc: {url: "https://git.example.com/team/model.git", branch: main, mountPath: /root/code}
  dataSources: {}
  #  d-2def: {path: /srv/data/digits, mountPath: /mnt/data}

# Training runtimes for TrainJobs, beside torch-distributed, jax-distributed and xgboost-distributed.
trainer:
  runtimes: {}
  #  team-torch: {framework: torch, image: registry.example.org/torch:2, numNodes: 1} # or jax, xgboost, none

# What a trial runs for a Racetrack job type other than python3.
racetrack:
  jobTypes: {}
  #  golang: {command: [go, run, .]}
