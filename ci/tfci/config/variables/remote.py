"""The variables of remote execution, caches and retries."""

from tfci.config.variables.kinds import (
    Variable,
)

VARIABLES: tuple[Variable, ...] = ()
