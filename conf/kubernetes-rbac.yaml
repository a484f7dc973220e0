# All that Trimpot needs to run trials in one namespace: kubectl apply --namespace NAME -f kubernetes-rbac.yaml
# For trials in a further namespace, make the same Role there and bind it to this service account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trimpot
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimpot
rules:
  # The kinds of job. Remove those that you do not use, and add your own.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, watch, delete]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, xgboostjobs, mpijobs, mxjobs]
    verbs: [create, list, watch, delete]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [create, list, watch, delete]
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [create, list, watch, delete]
  - apiGroups: [tekton.dev]
    resources: [pipelineruns]
    verbs: [create, list, watch, delete]
  # `delete` shortens the grace period of the pods of a deleted experiment.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Why a pod was not created, or a volume not mounted.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # Each trial's token, and copies of what the service holds. They are deleted with their job.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trimpot
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trimpot}
subjects:
  - {kind: ServiceAccount, name: trimpot}
