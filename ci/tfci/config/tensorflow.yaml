# The preset for a checkout with TensorFlow's ci/official.
envs:
  dir: ci/official/envs
  undeclared: warn
  variables:
    TFCI_DOCKER_USER: root  # Its scripts install packages and write system files.
  inert_commands: [powershell, netsh]
  optional_configs: [linux_tpu_*]
  rules:
    - layers: py3*
      conflicts: py3*
    - layers: [linux_*, macos_*, windows_*]
      needs: TFCI_PYTHON_VERSION
    - layers: [no_docker, numpy1]
      after: [linux_*, windows_*]
    - layers: no_upload
      after: "*_upload"
    - layers: nightly_upload
      conflicts: versions_upload
    - layers: rbe
      needs_config: rbe_$TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX
      conflicts: [disk_cache, public_cache*]

docker:
  unless: {TFCI_GITHUB_ACTIONS: "true"}
  pins:
    - files: tensorflow/tools/toolchains/remote_config/configs.bzl
      tags:
        '"sigbuild-r?([\d.]+)(?:-clang)?-(python[\d.]+)"': '\1-\2'
        '"sigbuild-r(2\.1[67])(?:-clang)?"': '\1-python3.11'
        '"sigbuild-r?([\d.]+)(?:-clang)?"': '\1-python3.9'
        '/ml-build-rbe@': latest

pycpp:
  before:
    - name: NumPy 1 lock files
      overlay: ci/official/requirements_updater/numpy1_requirements/*.txt
      when: {TFCI_WHL_NUMPY_VERSION: 1}
  args:
    - add: --profile "$TFCI_OUTPUT_DIR/profile.json.gz"
    - add: --config=hermetic_cuda_umd
      when: {TFCI_BAZEL_HERMETIC_CUDA_UMD_ENABLE: 1}
    # Checkouts from before this variable always pass the flag.
    - add: --@local_config_cuda//cuda:override_include_cuda_libs=true
      unless: {TFCI_BAZEL_HERMETIC_CUDA_UMD_ENABLE: ["", 0]}
  after:
    - name: analyze profile
      bazel: analyze-profile "$TFCI_OUTPUT_DIR/profile.json.gz"
      always: true

upload:
  version:
    - name: version
      bazel: run //tensorflow/tools/ci_build:calculate_full_version -- --wheel-type nightly
      when: {TFCI_NIGHTLY_UPDATE_VERSION_ENABLE: 1}
    - name: version
      bazel: run //tensorflow/tools/ci_build:calculate_full_version -- --wheel-type release
      unless: {TFCI_NIGHTLY_UPDATE_VERSION_ENABLE: 1}

repro:
  swap:
    nightly_upload: [public_cache, disk_cache]
    versions_upload: []
    public_cache_push: public_cache
    rbe: [public_cache, disk_cache]

jobs:
  code_check_changed_files:
    description: Run TensorFlow's bats suite for the changed files.
    steps:
      - name: bats
        run: >-
          bats ./ci/official/utilities/code_check_changed_files.bats --timing
          --output "$TFCI_OUTPUT_DIR" --report-formatter junit
        junit: $TFCI_OUTPUT_DIR/report.xml
  code_check_full:
    description: Run TensorFlow's bats suite for the whole checkout.
    steps:
      - name: bats
        run: >-
          bats ./ci/official/utilities/code_check_full.bats --timing
          --output "$TFCI_OUTPUT_DIR" --report-formatter junit
        junit: $TFCI_OUTPUT_DIR/report.xml
