import os
import sys


def test_runs_under_the_layers_python():
    assert sys.version.startswith(os.environ["WANTED"] + ".")
