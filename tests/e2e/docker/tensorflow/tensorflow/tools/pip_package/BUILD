load("@release//:release.bzl", "NAME", "VERSION")
load("//tensorflow:rules.bzl", "script", "script_test")

# Only the container has libsum.so, so only there can the wheel be repaired.
genrule(
    name = "library",
    outs = ["libtf.so"],
    cmd = "echo 'int sum(int, int); int add(int a, int b) { return sum(a, b); }' | " +
          "gcc -shared -fPIC -xc - -L/opt/sum -lsum -Wl,-rpath,/opt/sum -o $@",
)

genrule(
    name = "wheel",
    srcs = [
        "build_wheel.py",
        "libtf.so",
    ],
    outs = ["wheel_house/%s-%s-cp311-cp311-linux_x86_64.whl" % (NAME, VERSION)],
    cmd = "python3 $(location build_wheel.py) $@ $(location libtf.so)",
)

script_test(
    name = "prebuilt_wheel_test",
    data = ["@release//:dist"],
    text = """
        set -- external/release/*.whl
        [[ $# == 1 && $1 == */%s-*manylinux* && -z ${SPOIL:-} ]]
        python3 -m zipfile -e "$1" "$TEST_TMPDIR" && cd "$TEST_TMPDIR"
        python3 -c 'import tensorflow as tf; assert tf.add([1], [2]) == [3]'
    """ % NAME,
)

script(
    name = "setup_py_binary",
    data = ["build_wheel.py"],
    text = """
        [[ $1$2$collaborator_build == bdist_wheel--dist-dirTrue ]]
        python3 tensorflow/tools/pip_package/build_wheel.py "$3/$project_name-%s-py3-none-any.whl"
    """ % VERSION,
)
