"""The variables of wheel verification."""

from tfci.config.variables.kinds import (
    Variable,
)

VARIABLES: tuple[Variable, ...] = ()
