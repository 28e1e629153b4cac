"""The variables of the jobs that build a release."""

from tfci.config.variables.kinds import (
    SWITCH,
    Variable,
)

VARIABLES = (
    Variable(
        "TFCI_NIGHTLY_UPDATE_VERSION_ENABLE",
        "0",
        SWITCH,
        "wheel, libtensorflow, upload",
        "Make a nightly, with its own name and a dated version.",
    ),
)
