load("//tensorflow:rules.bzl", "script_test")

genrule(
    name = "archives",
    outs = [
        "libtensorflow.tar.gz",
        "libtensorflow_jni.tar.gz",
        "libtensorflow_proto.zip",
    ],
    cmd = """
        cd $(RULEDIR) && echo Apache >LICENSE
        tar czf libtensorflow.tar.gz LICENSE && tar czf libtensorflow_jni.tar.gz LICENSE
        python3 -m zipfile -c libtensorflow_proto.zip LICENSE
    """,
)

script_test(
    name = "libtensorflow_test",
    data = ["libtensorflow.tar.gz"],
    text = "tar tzf tensorflow/tools/lib_package/libtensorflow.tar.gz LICENSE",
)
