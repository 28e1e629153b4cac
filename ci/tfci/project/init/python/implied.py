"""Finds what the tests need and the project does not declare: imports, plugins and variables."""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from posixpath import dirname

from tfci.project.init.python.project import PythonProject, literal, module_constants, parse_python

WITH_PKG_RESOURCES = "setuptools<81"
# A name on an index may belong to anyone, so an import is installed only if the project names it
# somewhere, or if it is one of these. The value is the package, where it has another name.
_WELL_KNOWN = {
    **dict.fromkeys(
        """
        aiohttp anyio attrs boto3 chex click cloudpickle coverage cython dask dill django faker
        flask flax freezegun h5py httpx hypothesis jax jinja2 jsonschema lxml matplotlib mock
        mpmath networkx numba numpy optax packaging pandas parameterized pexpect polars pretend
        psutil pyarrow pybind11 pydantic pygments pyparsing pytest_asyncio pytest_mock pytz requests
        responses rich scipy setuptools six sqlalchemy sympy tensorflow testfixtures toml tomli
        torch tqdm trio typing_extensions xarray
        """.split(),  # noqa: SIM905
        "",
    ),
    "absl": "absl-py",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "pil": "pillow",
    "pkg_resources": WITH_PKG_RESOURCES,
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
# For each plugin: its options and settings, and its marks and fixtures.
_PLUGINS = {
    "pytest-asyncio": (r"--asyncio-mode|asyncio_\w+", "mark.asyncio"),
    "pytest-benchmark": (r"--benchmark-.*", "benchmark"),
    "pytest-cov": (r"--(no-)?cov\b.*", ""),
    "pytest-django": (r"--ds|--reuse-db|(?i:django_settings_module)", "mark.django_db"),
    "pytest-doctestplus": (r"--doctest-(plus|rst)|doctest_plus", ""),
    "pytest-env": (r"env", ""),
    "pytest-httpserver": ("", "httpserver"),
    "pytest-instafail": (r"--instafail", ""),
    "pytest-mock": (r"mock_use_standalone_module", "mocker"),
    "pytest-mpl": (r"--mpl.*", "mark.mpl_image_compare"),
    "pytest-randomly": (r"--randomly-.*", ""),
    "pytest-rerunfailures": (r"--reruns.*|reruns", "mark.flaky"),
    "pytest-socket": (r"--disable-socket|--allow-hosts", ""),
    "pytest-timeout": (r"--timeout.*|timeout", "mark.timeout"),
    "pytest-xdist": (r"-n(\d*|auto|logical)|--numprocesses|--dist", ""),
    "pyfakefs": ("", "fs"),
    "requests-mock": ("", "requests_mock"),
}
ARRAY_LIBRARIES = ("numpy", "jax", "torch", "tensorflow")


class SuiteCode:
    """What the test files, and the modules beside them, import and use."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.imports: set[str] = set()  # Without these, a file cannot be collected.
        self.late_imports: set[str] = set()  # In a test that is never skipped.
        self.variables: set[str] = set()  # Without these in the environment, the code raises.
        self.words: set[str] = set()
        self.modules: set[str] = set()  # Every name in an import at the top of a file.
        self._used: set[str] = set()  # Marks, and the arguments of tests.
        self._defined: set[str] = set()
        for text in texts:
            self.add(text)

    def plugins(self, options: Mapping[str, Sequence[str]]) -> Iterator[str]:
        """Yield the plugins that the tests, or pytest's settings, call for."""
        yield from options.get("required_plugins", ())
        words = [*options, *(word.partition("=")[0] for word in options.get("addopts", ()))]
        own_marks = {f"mark.{word.rstrip(':')}" for word in options.get("markers", ())}
        used = self._used - self._defined - own_marks
        for plugin, (option, name) in _PLUGINS.items():
            if name in used or (option and any(re.fullmatch(option, word) for word in words)):
                yield plugin

    def add(self, text: str) -> None:
        """Add one more module."""
        tree = parse_python(text)
        self.words.update(re.findall(r"\w+", text))
        self.modules.update(
            re.findall(r"\w+", " ".join(re.findall(r"(?m)^(?:from|import) .*", text)))
        )
        self._used.update(re.findall(r"\bmark\.\w+", text))
        # A parameter of a test is no fixture if the test is parametrized with it.
        for names in re.findall(r"""parametrize\(\s*[(\[]?((?:["'][\w, ]+["'],?\s*)+)""", text):
            self._defined.update(re.findall(r"\w+", names))
        for node in tree.body:
            if "importorskip" in text and "importorskip" in ast.dump(node):
                break  # The rest of the module may be skipped.
            self.imports.update(_imported(node))
        for test in ast.walk(tree):
            if isinstance(test, ast.FunctionDef | ast.AsyncFunctionDef):
                self._defined.add(test.name)
                if test.name.startswith("test"):
                    self._used.update(argument.arg for argument in test.args.args)
                    late = [name for node in test.body for name in _imported(node)]
                    if late and "skip" not in ast.dump(test):
                        self.late_imports.update(late)
        if "environ" in text:
            self.variables.update(_required_variables(tree))


def package_for(module: str, named: Collection[str]) -> str:
    """Return the package that provides a module, if it is well known or among those `named`."""
    name = module.lower().replace("_", "-")
    known = _WELL_KNOWN.get(module.lower())
    spellings = (known, name, f"py{name}", f"python-{name}", f"{name}-py")
    default = "" if known is None else known or name
    return next((each for each in spellings if each and each in named), default)


def django_settings(project: PythonProject, code: SuiteCode) -> str:
    """Return the settings module in Django's `manage.py`, unless the tests have their own."""
    if "DJANGO_SETTINGS_MODULE" in code.words or {"settings", "configure"} <= code.words:
        return ""
    options = project.configured_by.pytest_options or {}
    if re.search(r"(?i)django_settings_module|'--ds\b", str(options) + project.text("tox.ini")):
        return ""
    found = re.search(r"""DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)""", project.text("manage.py"))
    return found[1] if found else ""


def imports_pkg_resources(project: PythonProject, files: Collection[str], code: SuiteCode) -> bool:
    """Return whether the tests, or a module of one of the project's packages, always import it."""
    in_packages = (n for n in files if n.endswith(".py") and f"{dirname(n)}/__init__.py" in files)
    return "pkg_resources" in code.imports or any(
        re.search(r"(?m)^(import|from) pkg_resources\b", project.text(name)) for name in in_packages
    )


def build_imports(setup_script: str) -> set[str]:
    """Return the modules that a `setup.py` cannot run without."""
    return {name for node in parse_python(setup_script).body for name in _imported(node)}


def _imported(node: ast.stmt) -> list[str]:
    """Return the top-level modules that a statement imports, except the standard library's."""
    names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        names = [node.module]
    tops = (name.partition(".")[0] for name in names)
    return [top for top in tops if top not in sys.stdlib_module_names and top[0] != "_"]


def _required_variables(tree: ast.Module) -> Iterator[str]:
    """Yield the NAME of each `if NAME not in os.environ: raise`."""
    constants = module_constants(tree)
    for node in ast.walk(tree):
        match node:
            case ast.If(
                ast.Compare(left, [ast.NotIn()], [ast.Attribute(attr="environ")]), [ast.Raise()]
            ):
                if isinstance(name := literal(left, constants), str) and name.isidentifier():
                    yield name
