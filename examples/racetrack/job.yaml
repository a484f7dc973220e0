name: linear-model
owner_email: owner@example.com
jobtype: python3:latest
git:
  remote: https://git.example.com/team/trimpot.git
  directory: examples/racetrack
jobtype_extra:
  entrypoint_path: entrypoint.py
  entrypoint_class: LinearModel
