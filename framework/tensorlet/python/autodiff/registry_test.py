# SPDX-License-Identifier: Apache-2.0
import pytest

from tensorlet.python.autodiff import registry
from tensorlet.python.errors import errors


def test_registered_function_is_found():
    @registry.register_gradient("Double")
    def gradient(op, grad):
        return [2 * grad]

    assert registry.lookup("Double") is gradient


def test_op_without_a_gradient_differs_from_an_unknown_one():
    registry.no_gradient("Round")
    assert registry.lookup("Round") is None
    with pytest.raises(errors.NotFoundError, match="Unheard"):
        registry.lookup("Unheard")


def test_registering_twice():
    registry.no_gradient("Twice")
    with pytest.raises(errors.AlreadyExistsError, match="Twice"):
        registry.register_gradient("Twice")(lambda op, grad: [grad])
