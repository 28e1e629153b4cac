# yaml-language-server: $schema=docs/tfci.schema.json
workspace: framework

envs:
  layers: [py311, linux_x86, no_docker]
  rules:
    - layers: py3*
      conflicts: py3*
    - layers: no_docker
      after: linux_*
