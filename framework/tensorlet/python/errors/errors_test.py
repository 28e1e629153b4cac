# SPDX-License-Identifier: Apache-2.0
import pickle

import pytest

from tensorlet.python.errors import errors


def test_every_failing_code_has_an_exception_of_its_name():
    codes = {name: code for name, code in vars(errors).items() if type(code) is int}
    assert sorted(codes.values()) == list(range(17))
    del codes["OK"]
    for name, code in codes.items():
        expected = name.title().replace("_", "") + "Error"
        assert errors.exception_type_from_error_code(code).__name__ == expected


def test_ok_has_no_exception():
    with pytest.raises(KeyError):
        errors.exception_type_from_error_code(errors.OK)


def test_error_survives_pickling():
    error = pickle.loads(pickle.dumps(errors.NotFoundError(None, None, "gone")))
    assert (type(error), error.error_code, str(error)) == (errors.NotFoundError, 5, "gone")
