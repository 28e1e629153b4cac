"""The variables that tfci itself reads, each declared once. The reference page comes from here."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tfci.config.places import Finding, Place
from tfci.config.words import split_words


class Kind(NamedTuple):
    name: str
    accepts: Callable[[str], object]
    cure: str


def _splits(value: str) -> bool:
    try:
        split_words(value)
    except ValueError:
        return False
    return True


_NUMBER = r"[0-9]{1,7}(\.[0-9]+)?"

TEXT = Kind("text", lambda value: True, "")
PATH = Kind("path", lambda value: "\n" not in value, "Use one path.")
SWITCH = Kind("switch", ("", "0", "1").__contains__, "Use 1 for on, and 0 or nothing for off.")
WORD = Kind("word", re.compile(r"\S*").fullmatch, "Use one word, with no spaces.")
WORDS = Kind("words", _splits, "Close the quote, or put it inside the other kind.")
NUMBER = Kind("number", re.compile(_NUMBER).fullmatch, "Use a plain number, such as 30.")
POSITIVE = Kind(
    "positive number", lambda value: NUMBER.accepts(value) and float(value), "Use a number above 0."
)
NUMBERS = Kind(
    "numbers",
    lambda value: all(map(NUMBER.accepts, value.split())),
    "Use plain numbers with spaces between, such as 15 30.",
)
COUNT = Kind("count", re.compile("[0-9]{0,4}").fullmatch, "Use a whole number.")


class Variable(NamedTuple):
    name: str
    default: str
    kind: Kind
    read_by: str
    help: str


_VARIABLES = (
    Variable(
        "TFCI_BASE_BRANCH",
        "",
        WORD,
        "selection, history, quarantine",
        "The branch that changes merge into. Empty means the remote's default, else `main`.",
    ),
    Variable(
        "TFCI_BAZEL_BAZELRC_ARGS",
        "",
        WORDS,
        "every Bazel step",
        "Startup options, which go before the verb.",
    ),
    Variable("TFCI_BAZEL_COMMON_ARGS", "", WORDS, "pycpp", "Options that go after the verb."),
    Variable(
        "TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX",
        "",
        WORD,
        "pycpp",
        "The config `PREFIX_pycpp_test` of `.bazelrc` lists the targets. Empty means `//...`.",
    ),
    Variable(
        "TFCI_DOCKER_ARGS", "", WORDS, "containers", "Flags of `docker run` for the container."
    ),
    Variable("TFCI_DOCKER_ENABLE", "0", SWITCH, "every job", "Run the steps in a container."),
    Variable("TFCI_DOCKER_IMAGE", "", WORD, "containers", "The container's image."),
    Variable(
        "TFCI_DOCKER_PULL_BACKOFF",
        "15 30 60",
        NUMBERS,
        "pulls",
        "The seconds between attempts, each lengthened by up to a quarter. Empty: one attempt.",
    ),
    Variable(
        "TFCI_DOCKER_PULL_ENABLE",
        "0",
        SWITCH,
        "containers",
        "Pull before each job. Otherwise only an absent image is pulled.",
    ),
    Variable(
        "TFCI_DOCKER_PULL_FALLBACK_ENABLE",
        "0",
        SWITCH,
        "pulls",
        "Use the local image, with a warning, once every attempt has failed.",
    ),
    Variable(
        "TFCI_DOCKER_PULL_MIRRORS",
        "",
        WORDS,
        "pulls",
        "Each `HOST[/PATH]` takes the registry's place, in order, after an attempt fails.",
    ),
    Variable(
        "TFCI_DOCKER_PULL_STALL_TIMEOUT",
        "120",
        POSITIVE,
        "pulls",
        "The seconds without progress that end an attempt.",
    ),
    Variable(
        "TFCI_DOCKER_REBUILD_ARGS",
        "",
        WORDS,
        "containers",
        "Options and context of `docker build`.",
    ),
    Variable("TFCI_DOCKER_REBUILD_ENABLE", "0", SWITCH, "containers", "Build the image first."),
    Variable(
        "TFCI_DOCKER_REBUILD_UPLOAD_ENABLE", "0", SWITCH, "containers", "Push the image once built."
    ),
    Variable(
        "TFCI_DOCKER_USER",
        "",
        WORD,
        "containers",
        "The user inside, such as `root`. Empty means the caller, who owns the outputs either way.",
    ),
    Variable(
        "TFCI_GIT_DIR",
        "",
        PATH,
        "every job",
        "The checkout's root. tfci computes it, and nothing overrides it.",
    ),
    Variable("TFCI_GPU_COUNT", "0", COUNT, "every job", "How many GPUs the steps need."),
    Variable("TFCI_HISTORY_DAYS", "90", NUMBER, "history", "How long the history keeps a run."),
    Variable("TFCI_HISTORY_ENABLE", "1", SWITCH, "history", "Record each run, and mark failures."),
    Variable(
        "TFCI_HISTORY_FILE",
        "",
        PATH,
        "history",
        "The history, from the checkout's root. Empty means a file in the user's cache folder.",
    ),
    Variable(
        "TFCI_OUTPUT_DIR",
        "build_output",
        PATH,
        "every job",
        "Where the reports go, from the checkout's root. Steps see it as an absolute path.",
    ),
    Variable("TFCI_PYCPP_SWAP_TO_BUILD_ENABLE", "0", SWITCH, "pycpp", "Build, and do not test."),
    Variable(
        "TFCI_SHARD_DURATIONS",
        "",
        PATH,
        "--shard",
        "A file from `tfci history durations`. Empty means that the tests' sizes decide.",
    ),
    Variable(
        "TFCI_STOP_GRACE",
        "10",
        NUMBER,
        "every job",
        "The seconds that a step has to end by itself after a signal or its deadline.",
    ),
)
DECLARED = {variable.name: variable for variable in _VARIABLES}

# How the names begin of those that say where results go or how an image is fetched. They cannot
# change a result.
BOOKKEEPING = ("TFCI_BASE_BRANCH", "TFCI_DOCKER_PULL_", "TFCI_HISTORY_", "TFCI_OUTPUT_DIR")


def kind_of(name: str) -> Kind:
    """A project's own variable is a switch if its name ends in `_ENABLE`, and otherwise text."""
    if name in DECLARED:
        return DECLARED[name].kind
    return SWITCH if name.endswith("_ENABLE") else TEXT


def wrong_type(name: str, value: str, place: Place) -> Finding:
    """It stops a run only if tfci itself must read the value."""
    kind = kind_of(name)
    shown = "has an open quote" if kind is WORDS else f"is '{value}'"  # A list may hold a secret.
    problem = f"{name} {shown}, but its type is {kind.name}."
    return Finding(problem, kind.cure, place, error=name in DECLARED)
