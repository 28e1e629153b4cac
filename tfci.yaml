# yaml-language-server: $schema=docs/tfci.schema.json
workspace: framework

envs:
  layers: [py311, linux_x86, no_docker]
  rules:
    - layers: py3*
      conflicts: py3*
    - layers: no_docker
      after: linux_*

selection:
  everything: [utilities/bin, utilities/toolchains, utilities/Dockerfile]
  inert: [docs/, "*.md", LICENSE]

checks:
  ruff:
    files: "*.py"
    depends: &ruff [pyproject.toml, ruff.toml, .ruff.toml, utilities/toolchains/ruff.*]
    run: utilities/pinned.sh ruff ruff check --output-format=concise "$@"
    fix: utilities/pinned.sh ruff ruff check --fix-only "$@"
  ruff format:
    files: "*.py"
    depends: *ruff
    run: utilities/pinned.sh ruff ruff format --check --output-format=concise "$@"
    fix: utilities/pinned.sh ruff ruff format "$@"
  licence notice:
    files:
      - framework/**/*.py
      - framework/**/*.c
      - framework/**/*.cc
      - framework/**/*.h
      - framework/**/*.lds
      - framework/**/*.sh
      - framework/**/*.bzl
      - framework/**/*BUILD
      - framework/**/*.bazel
      - framework/**/WORKSPACE
      - framework/.bazelrc
    depends: utilities/licence_notice.sh
    run: utilities/licence_notice.sh "$@"
    fix: utilities/licence_notice.sh --fix "$@"
  clang-format:
    files: [framework/**/*.c, framework/**/*.cc, framework/**/*.h]
    depends: [.clang-format, utilities/toolchains/clang-format.*]
    run: utilities/pinned.sh clang-format clang-format --dry-run --Werror "$@"
    fix: utilities/pinned.sh clang-format clang-format -i "$@"
  buildifier:
    files: [BUILD, "*.BUILD", WORKSPACE, "*.bazel", "*.bzl"]
    depends: [.buildifier.json, utilities/toolchains/buildifier.*]
    run: utilities/pinned.sh buildifier buildifier -mode=diff -diff_command='diff -u' "$@"
    fix: utilities/pinned.sh buildifier buildifier "$@"
  shellcheck:
    files: ["*.sh", "*.bash", utilities/bin, .ci/run]
    depends: [.shellcheckrc, utilities/toolchains/shellcheck.*]
    run: utilities/pinned.sh shellcheck shellcheck --format=gcc "$@"
  API:
    depends:
      - framework/tensorlet/**/*.py
      - framework/tensorlet/BUILD
      - framework/tensorlet/python/**/BUILD
      - framework/tools/api
      - framework/tools/python.bzl
    exclude: framework/tensorlet/**/*_test.py
    bazel: test $TFCI_BAZEL_COMMON_ARGS //tools/api:api_test
    fix: |
      cd framework
      xargs env UPDATE_GOLDENS=1 bazel $TFCI_BAZEL_BAZELRC_ARGS run //tools/api:api_test <<<"$TFCI_BAZEL_COMMON_ARGS"
    cure: If the change is meant, --fix rewrites the goldens.

  mypy:
    full_only: true
    run: utilities/pinned.sh lint mypy
  mypy framework:
    full_only: true
    run: >-
      utilities/pinned.sh lint mypy --cache-dir=.mypy_cache/framework
      --exclude '_test\.py$' framework/tensorlet framework/tools
  import-linter:
    full_only: true
    run: PYTHONPATH=ci utilities/pinned.sh lint lint-imports
  env lint: {full_only: true, builtin: env_lint}
  case collisions: {full_only: true, builtin: case_collisions}
  links: {full_only: true, builtin: links, files: "*.md"}

  # These share pycpp's options, so that Bazel keeps its analysis. //tensorlet, the Python package
  # with its library, is what the wheel packages.
  analysis:
    full_only: true
    bazel: build $TFCI_BAZEL_COMMON_ARGS --nobuild --keep_going //...
  query:
    full_only: true
    bazel: query --repo_env=HERMETIC_PYTHON_VERSION=$TFCI_PYTHON_VERSION --keep_going deps(//...)
  wheel licences:
    full_only: true
    forbid: >-
      query --repo_env=HERMETIC_PYTHON_VERSION=$TFCI_PYTHON_VERSION --noimplicit_deps
      'filter("^@", deps(//tensorlet)) except siblings(labels(srcs, //third_party:licenses))'
    cure: Add the licence file of each of these packages to //third_party:licenses.
  test imports:
    full_only: true
    forbid: >-
      cquery $TFCI_BAZEL_COMMON_ARGS
      'let tests = kind(pytest_test, //tensorlet/...) except attr(tags, no_pip, //tensorlet/...) in
      rdeps($tests, labels(deps, $tests) except deps(//tensorlet), 1)'
    cure: The wheel lacks what this test imports. Add it to //tensorlet, or tag the test no_pip.
  forbidden dependencies:
    full_only: true
    forbid: >-
      cquery $TFCI_BAZEL_COMMON_ARGS
      'somepath(//tensorlet, @googletest//:all + @python)'
    cure: The wheel must hold neither googletest nor an interpreter. Cut this path.
