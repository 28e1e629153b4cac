"""The variables of staging and publishing."""

from tfci.config.variables.kinds import (
    PATH,
    SWITCH,
    Variable,
)

VARIABLES = (
    Variable(
        "TFCI_ARTIFACT_FINAL_GCS_ENABLE",
        "0",
        SWITCH,
        "upload",
        "Publish to the versioned folder and to `latest`.",
    ),
    Variable(
        "TFCI_ARTIFACT_FINAL_PYPI_ENABLE",
        "0",
        SWITCH,
        "upload",
        "Publish the wheels to a package index.",
    ),
    Variable(
        "TFCI_ARTIFACT_STAGING_GCS_ENABLE",
        "0",
        SWITCH,
        "wheel, libtensorflow",
        "Copy what was verified to staging.",
    ),
    Variable(
        "TFCI_ARTIFACT_STAGING_GCS_URI",
        "",
        PATH,
        "wheel, libtensorflow, upload",
        "The staging folder.",
    ),
)
