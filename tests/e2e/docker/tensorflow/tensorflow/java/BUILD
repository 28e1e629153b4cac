genrule(
    name = "jars",
    outs = [
        "libtensorflow.jar",
        "libtensorflow-src.jar",
    ],
    cmd = """
        cd $(RULEDIR) && mkdir -p META-INF org src
        touch META-INF/MANIFEST.MF org/Op.java src/Tensor.java
        python3 -m zipfile -c libtensorflow.jar META-INF
        python3 -m zipfile -c libtensorflow-src.jar META-INF org src
    """,
)
