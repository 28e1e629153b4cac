"""Computes the identity of a run, and the identity that a report from elsewhere must have."""

import datetime
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from tfci.config.project import Project
from tfci.engine.changes import Base
from tfci.engine.code import CodeChanges
from tfci.engine.named_files import NamedFiles
from tfci.engine.output_folder import output_paths
from tfci.engine.plan import Plan
from tfci.git.snapshot import digest_of_folder
from tfci.model.identity import Identity
from tfci.model.result import Checkout
from tfci.model.scope import Scope, Shard
from tfci.settings.first_release import is_later_default
from tfci.settings.model import CALLER, SET, Settings, names_mentioned_in
from tfci.settings.variables import BOOKKEEPING
from tfci.util import secrets
from tfci.util.files import read_text

# Test runners read these themselves, and then run fewer tests.
_TEST_FILTERS = ("GTEST_FILTER", "GTEST_SHARD_INDEX", "NOXSESSION", "PYTEST_ADDOPTS", "TOXENV")
# A digest of text that holds a secret is slow to compute, so that guessing the secret is slow too.
_SLOW, _ROUNDS = "pbkdf2:", 50_000


def identity_of(plan: Plan, checkout: Checkout, base: Base | None, workflow: str) -> Identity:
    """Return the identity of a run of `plan` that starts now."""
    settings, scope = plan.settings, plan.scope
    variables = _variables_read(plan)
    requested = requested_identity(
        plan.project, settings, plan.job, settings.layers, scope, checkout, plan.today
    )
    steps = [step.fingerprint() for step in (*plan.preparation, *plan.steps)]
    container = plan.container and plan.container.as_json()
    durations = (
        read_text(settings.root / settings.values["TFCI_SHARD_DURATIONS"]) if scope.shard else ""
    )
    # A credential that is renewed changes no result, unless a setting or a step holds it.
    others = {
        name: value
        for name, value in (variables | _variables_in_scripts(plan)).items()
        if not is_login(name, value)
    }
    evaluated = (steps, container, settings.values, others, durations, _programs(plan))
    return replace(
        requested,
        variables=_digests(settings, variables),
        base=base.commit if base else "",
        workflow=workflow_of(workflow, settings.values["TFCI_PIPELINE"]),
        settings=settings_key(settings, scope, base, variables),
        plan=_digest(ascii(evaluated), slow=secrets.contains_secret(ascii(evaluated))),
        needs=tuple(scope.needs.values()),
    )


def requested_identity(
    project: Project,
    settings: Settings,
    job: str,
    layers: Sequence[str],
    scope: Scope,
    checkout: Checkout,
    today: datetime.date,
    report: Identity | None = None,
) -> Identity:
    """Return the part of an identity that needs no evaluation of `layers`, and no plan.

    With `report`, it also holds this machine's values of the variables which that run read.
    """
    files = [*project.config_files.values(), project.defaults_file]
    files += [project.envs_dir / layer for layer in layers]
    expired = [entry.expires < today for entry in project.config.quarantine]
    variables = _values(settings, report.variables if report else ())
    theirs = report.overrides | report.variables if report else {}
    return Identity(
        commit=checkout.commit,
        changes=checkout.changes,
        files=_files_outside_git(settings, scope, checkout),
        partial=scope.partial,
        fix=scope.fix,
        job=job,
        layers=tuple(layers),
        config=_digest(ascii(([read_text(file) for file in files], expired))),
        overrides=_digests(settings, _callers_overrides(settings, scope), theirs),
        variables=_digests(settings, variables, theirs),
        variant=scope.variant,
        shard=str(scope.shard or ""),
    )


def workflow_of(workflow_id: str, pipeline: str) -> str:
    """Return what the entries of one pipeline share within one run of a CI service's workflow."""
    return f"{workflow_id}/{pipeline}" if workflow_id and pipeline else ""


def finished(
    plan: Plan,
    identity: Identity,
    checkout: Checkout,
    changes: CodeChanges,
    splits: Sequence[object],
) -> Identity:
    """Complete an identity with what is known only when the run has ended."""
    files = _files_outside_git(plan.settings, plan.scope, checkout)
    return replace(
        identity,
        commit=checkout.commit,
        changes=checkout.changes,
        code_changed=bool(changes.modified) or files != identity.files,
        wrote_files=bool(changes.rewritten or changes.created or changes.built),
        rewrote_files=bool(changes.rewritten),
        split=_digest(ascii(splits)) if splits else "",
    )


def settings_key(
    settings: Settings, scope: Scope, base: Base | None, variables: Mapping[str, str]
) -> str:
    """Return a digest of the real settings and the scope, wherever the checkout is.

    Histories store it, so settings that have not changed must keep their key.
    """
    values = [(k, v) for k, v in settings.values.items() if not k.startswith(BOOKKEEPING)]
    values = [pair for pair in values if not is_later_default(*pair)]
    values += [(k, v) for k, v in variables.items() if v and not is_login(k, v)]
    text = "\0".join(f"{name}={value}" for name, value in values)
    commit = base.commit or None if base else None
    if scope.shard or commit:  # A step may fail in one part and pass in another.
        text += f"\0{scope.shard and tuple(scope.shard)}{commit}"
    if scope.partial:
        text += "\0partial"
    slow = secrets.contains_secret(text)
    return _digest(ascii(_portable(settings, text)), slow=slow).removeprefix(_SLOW)


def settings_key_since(plan: Plan, base: str) -> str:
    """Return the settings key that a run of the plan has with this base, which may be empty."""
    return settings_key(plan.settings, plan.scope, Base(base), _variables_read(plan))


def settings_key_in(plan: Plan, shard: str, base: str) -> str:
    """Return the same for a run with this shard, such as `2/4`, which may be empty too."""
    part = Shard(*map(int, shard.split("/"))) if shard else None
    return settings_key_since(plan._replace(scope=plan.scope._replace(shard=part)), base)


def _callers_overrides(settings: Settings, scope: Scope) -> dict[str, str]:
    """Return the overrides without those of a stage, and without the exports that these replace."""
    return {
        name: value
        for name, value in settings.overrides().items()
        if (origin := settings.origin(name)) == SET
        or (origin == CALLER and name not in scope.stage_variables)
    }


def _variables_read(plan: Plan) -> dict[str, str]:
    names = plan.settings.variables_read | plan.variables_read | plan.script_variables
    return _values(plan.settings, {*names, *_TEST_FILTERS})


def _variables_in_scripts(plan: Plan) -> dict[str, str]:
    """Return the caller's variables that the steps' script files mention, for `--resume`."""
    if not plan.scope.pipeline:
        return {}
    settings, words = plan.settings, [w for step in plan.steps for w in step.input_words()]
    named = NamedFiles(settings.root, plan.project.workspace, words, settings.environment)
    text = "\n".join([*words, *named.scripts])
    return _values(settings, names_mentioned_in(text, settings.inherited))


def _programs(plan: Plan) -> list[str]:
    """Return where PATH finds Python and the programs that the host's steps name, for `--resume`.

    Another virtual environment changes these. PATH itself also differs between terminals.
    """
    steps = [step for step in plan.steps if step.where == "host" and step.argv]
    if not (plan.scope.pipeline and steps):
        return []
    text = " ".join(word for step in steps for word in step.input_words())
    path = plan.settings.environment.get("PATH")
    names = sorted({"python3", *re.findall(r"\w[\w.+-]*", text)})
    found = filter(None, (shutil.which(name, path=path) for name in names))
    # Only the folder is resolved, since a virtual environment's python is a link that leaves it.
    return [f"{os.path.realpath(folder)}/{name}" for folder, name in map(os.path.split, found)]


def _values(settings: Settings, names: Iterable[str]) -> dict[str, str]:
    """Return the caller's values of those variables that are not settings."""
    return {n: settings.inherited.get(n, "") for n in sorted(names) if n not in settings.values}


def _files_outside_git(settings: Settings, scope: Scope, checkout: Checkout) -> str:
    """Only a pipeline has a use for this slow digest."""
    if checkout.commit or not scope.pipeline:
        return ""
    return digest_of_folder(settings.root, [*output_paths(settings), *scope.outputs])


def _digests(
    settings: Settings, values: Mapping[str, str], like: Mapping[str, str] = {}
) -> dict[str, str]:
    """Credentials are left out, since each machine may have its own, or none."""
    digests = {}
    for name, value in values.items():
        if not is_login(name, value):
            slow = like[name].startswith(_SLOW) if name in like else secrets.contains_secret(value)
            # Another machine may have the same path, or the same place in its checkout or home.
            spellings = dict.fromkeys([_portable(settings, value), value] if value else [])
            digests[name] = " ".join(_digest(ascii(text), slow=slow) for text in spellings)
        elif like.get(name) == "":
            digests[name] = ""
    return digests


def is_login(name: str, value: str) -> bool:
    """Return whether a variable is surely a credential, unlike EOS_TOKEN=<|im_end|>."""
    return secrets.is_secret(name, value) and (
        secrets.looks_generated(value)
        or secrets.is_secret(re.sub("(?i)token|key", "", name), value)
    )


def _portable(settings: Settings, text: str) -> str:
    folders: Iterable[str] = filter(None, (str(settings.root), settings.inherited.get("HOME")))
    for folder in folders:
        text = text.replace(folder, "~")
    return text


def _digest(text: str, *, slow: bool = False) -> str:
    if slow:
        return _SLOW + hashlib.pbkdf2_hmac("sha256", text.encode(), b"tfci", _ROUNDS).hex()[:16]
    return hashlib.sha256(text.encode()).hexdigest()[:16]
