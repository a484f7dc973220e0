optim:
  name: sgd
  lr: 0.1
  momentum: 0.0
steps: 20
