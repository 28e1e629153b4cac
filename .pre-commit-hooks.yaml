- id: ci-sanity
  name: tfci's checks of the changed files
  description: Runs the checks of tfci.yaml, on the host, on what changed since the base branch.
  language: python
  entry: env -u TFCI tfci run code_check_changed_files --set TFCI_DOCKER_ENABLE=0
  pass_filenames: false
  always_run: true
