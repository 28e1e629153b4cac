# The preset for a checkout with TensorFlow's ci/official.
envs:
  dir: ci/official/envs
  undeclared: warn
  variables:
    TFCI_DOCKER_USER: root  # Its scripts install packages and write system files.
    # Checkouts of some years lack these.
    TFCI_BUILD_PIP_PACKAGE_ADDITIONAL_WHEEL_NAMES: ""
    TFCI_BUILD_PIP_PACKAGE_BASE_ARGS: ""
    TFCI_BUILD_PIP_PACKAGE_WHEEL_NAME_ARG: ""
    TFCI_INSTALLER_WHL_TAGS: ""
    TFCI_LIB_SUFFIX: ""
  inert_commands: [powershell, netsh]
  optional_configs: [linux_tpu_*, "*_libtensorflow_*", cross_compile_*_wheel_test, cuda_wheel]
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
    - &numpy1_locks
      name: NumPy 1 lock files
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

wheel:
  before:
    - &gpus
      name: nvidia-smi
      command: nvidia-smi
      when: {TFCI_NVIDIA_SMI_ENABLE: 1}
    - &version
      name: nightly version
      command: python3 tensorflow/tools/ci_build/update_version.py --nightly
      edits:
        - .bazelrc
        - README.md
        - tensorflow/tensorflow.bzl
        - tensorflow/tf_version.bzl
        - tensorflow/core/public/*version.h
        - tensorflow/tools/pip_package/setup.py*
      when: &nightly {TFCI_NIGHTLY_UPDATE_VERSION_ENABLE: 1}
      unless: &windows {TFCI_HOST_OS: windows}
    - &windows_version
      <<: *version
      command: python tensorflow/tools/ci_build/update_version.py --nightly
      when: {<<: [*nightly, *windows]}
      unless: {}
    - name: nightly names
      export:
        TFCI_BUILD_PIP_PACKAGE_WHEEL_NAME_ARG:
          ${TFCI_BUILD_PIP_PACKAGE_WHEEL_NAME_ARG/tensorflow/tf_nightly}
        TFCI_BUILD_PIP_PACKAGE_ADDITIONAL_WHEEL_NAMES:
          ${TFCI_BUILD_PIP_PACKAGE_ADDITIONAL_WHEEL_NAMES//tensorflow/tf_nightly}
      when: *nightly
    - *numpy1_locks
    - name: the machine's CUDA driver
      export: {UMD_BUILD_ARGS: "", UMD_TEST_ARGS: ""}
      unless: &umd {TFCI_BAZEL_HERMETIC_CUDA_UMD_ENABLE: 1}
    - name: a hermetic CUDA driver
      export:
        UMD_BUILD_ARGS: --config=hermetic_cuda_umd
        UMD_TEST_ARGS: >-
          --@local_config_cuda//cuda:override_include_cuda_libs=true --config=hermetic_cuda_umd
      when: *umd
  build:
    - name: bazel build
      bazel: >-
        build $TFCI_BAZEL_COMMON_ARGS --config=cuda_wheel //tensorflow/tools/pip_package:wheel
        $TFCI_BUILD_PIP_PACKAGE_BASE_ARGS $TFCI_BUILD_PIP_PACKAGE_WHEEL_NAME_ARG $UMD_BUILD_ARGS
        --verbose_failures
    - name: bazel build
      each: $TFCI_BUILD_PIP_PACKAGE_ADDITIONAL_WHEEL_NAMES
      bazel: >-
        build $TFCI_BAZEL_COMMON_ARGS --config=cuda_wheel //tensorflow/tools/pip_package:wheel
        $TFCI_BUILD_PIP_PACKAGE_BASE_ARGS --repo_env=WHEEL_NAME=$EACH $UMD_BUILD_ARGS
  wheel_dir: dist
  test:
    - name: bazel test
      bazel: >-
        test $TFCI_BAZEL_COMMON_ARGS $TFCI_BUILD_PIP_PACKAGE_BASE_ARGS
        $TFCI_BUILD_PIP_PACKAGE_WHEEL_NAME_ARG $UMD_TEST_ARGS
        --repo_env=TF_PYTHON_VERSION=$TFCI_PYTHON_VERSION
        --config=${TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX}_wheel_test

verify:
  python:
    - path: /c/python$TFCI_PYTHON_VERSION/python.exe
      when: *windows
    - path: python$TFCI_PYTHON_VERSION
  imports:
    - name: add
      code: >-
        import tensorflow as tf;
        print(tf.add(tf.constant([1, 2, 3, 4]), tf.constant([5, 6, 7, 8])).shape)
    - name: keras
      code: import sys, tensorflow as tf; sys.exit("keras" not in tf.keras.__name__)
  then:
    - name: the CPU nightly
      uninstall: tf_nightly_numpy1
      install: tf-nightly-cpu
      imports: true
      when: {TFCI_WHL_NUMPY_VERSION: 1}
    - name: and-cuda
      extras: and-cuda
      configs: ["*cuda*", "*gpu*"]

installer_wheel:
  before:
    - *version
    - *windows_version
    - name: project name
      export: {project_name: $TFCI_INSTALLER_WHL_PROJECT_NAME, collaborator_build: "True"}
      when: {TFCI_INSTALLER_WHL_ENABLE: 1}
    - name: nightly project name
      export: {project_name: $TFCI_INSTALLER_WHL_NIGHTLY_PROJECT_NAME}
      when: {<<: *nightly, TFCI_INSTALLER_WHL_ENABLE: 1}
  build:
    - name: bazel run
      bazel: >-
        run --HERMETIC_PYTHON_VERSION=3.13 //tensorflow/tools/pip_package:setup_py_binary
        -- bdist_wheel --dist-dir "$TFCI_OUTPUT_DIR"
  tags: $TFCI_INSTALLER_WHL_TAGS

libtensorflow:
  build:
    - *gpus
    - *version
    - *windows_version
    - name: bazel test
      bazel: test $TFCI_BAZEL_COMMON_ARGS --config=linux_libtensorflow_test
      unless: *windows
    - name: bazel build
      bazel: build $TFCI_BAZEL_COMMON_ARGS --config=linux_libtensorflow_build
      unless: *windows
    - name: bazel build
      bazel: build $TFCI_BAZEL_COMMON_ARGS --config=windows_libtensorflow_build
      when: *windows
  archives:
    - name: libtensorflow$TFCI_LIB_SUFFIX.tar.gz
      source: bazel-bin/tensorflow/tools/lib_package/libtensorflow.tar.gz
      unless: *windows
    - name: libtensorflow_jni$TFCI_LIB_SUFFIX.tar.gz
      source: bazel-bin/tensorflow/tools/lib_package/libtensorflow_jni.tar.gz
      unless: *windows
    - source: bazel-bin/tensorflow/tools/lib_package/libtensorflow_proto.zip
      unless: *windows
    - source: bazel-bin/tensorflow/java/libtensorflow.jar
      unless: *windows
    - source: bazel-bin/tensorflow/java/libtensorflow-src.jar
      keep: {src: src, org: src/main/java/org}
      unless: *windows
    - name: libtensorflow_jni$TFCI_LIB_SUFFIX.zip
      files:
        .:
          - LICENSE
          - bazel-bin/tensorflow/java/tensorflow_jni.dll
          - bazel-bin/tensorflow/tools/lib_package/include/tensorflow/THIRD_PARTY_TF_JNI_LICENSES
      when: *windows
    - name: libtensorflow$TFCI_LIB_SUFFIX.zip
      files:
        .:
          - LICENSE
          - bazel-bin/tensorflow/tools/lib_package/include/tensorflow/THIRD_PARTY_TF_C_LICENSES
        lib: [bazel-bin/tensorflow/tensorflow.dll, bazel-bin/tensorflow/tensorflow.lib]
        include/tensorflow/c:
          - tensorflow/c/c_api.h
          - tensorflow/c/c_api_experimental.h
          - tensorflow/c/c_api_macros.h
          - tensorflow/c/tensor_interface.h
          - tensorflow/c/tf_attrtype.h
          - tensorflow/c/tf_buffer.h
          - tensorflow/c/tf_datatype.h
          - tensorflow/c/tf_file_statistics.h
          - tensorflow/c/tf_status.h
          - tensorflow/c/tf_tensor.h
          - tensorflow/c/tf_tensor_helper.h
          - tensorflow/c/tf_tstring.h
        include/tensorflow/c/eager:
          - tensorflow/c/eager/c_api.h
          - tensorflow/c/eager/c_api_experimental.h
          - tensorflow/c/eager/dlpack.h
        include/tensorflow/core/platform:
          - tensorflow/core/platform/ctstring.h
          - tensorflow/core/platform/ctstring_internal.h
        include/tsl/platform:
          - third_party/xla/third_party/tsl/tsl/platform/ctstring.h
          - third_party/xla/third_party/tsl/tsl/platform/ctstring_internal.h
        include/xla/tsl/c: third_party/xla/xla/tsl/c/tsl_status.h
      when: *windows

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
  swap_in_any: nightly_upload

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
