"""Which code a run is of."""

from tfci.config.settings import Settings
from tfci.results.history import history_file
from tfci.results.result import Checkout
from tfci.tools import git


def checkout_of(settings: Settings) -> Checkout:
    """The reports and the history are no change to the code."""
    return Checkout(*git.state(settings.root, [settings.output_dir, history_file(settings)]))
