import itertools
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from tfci.config.globs import matcher

NAMES = ["a", "b", "a.c"]
PATHS = ["/".join(parts) for n in (1, 2, 3) for parts in itertools.product(NAMES, repeat=n)]
parts = st.sampled_from([*NAMES, "*", "**", "?", "*.c", "a**", "[a-b]", "[!a]", "\\a", "a?c"])
slash = st.sampled_from(["", "/"])
globs = st.tuples(slash, st.lists(parts, min_size=1, max_size=3).map("/".join), slash).map("".join)


def test_globs_match_what_git_ignores(repo):
    # git has long read `a**/` as if the stars stood alone, against its own manual.
    @given(st.lists(globs.filter(lambda glob: "a**/" not in glob), min_size=1, max_size=2))
    def compare(chosen):
        (repo.root / ".gitignore").write_text("\n".join(chosen))
        command = ["git", "check-ignore", "--no-index", *PATHS]
        ignored = subprocess.run(
            command, cwd=repo.root, capture_output=True, text=True, check=False
        )
        assert list(filter(matcher(chosen), PATHS)) == ignored.stdout.split()

    compare()


def test_the_last_glob_that_matches_decides():
    matches = matcher(["docs", "!*.py", "docs/conf.py"])
    paths = ["docs/a.md", "docs/a.py", "docs/conf.py", "a.md"]
    assert list(filter(matches, paths)) == ["docs/a.md", "docs/conf.py"]
    assert not matcher([])("a")


@given(st.text("[]!^-\\*/az(\n"), st.text("az/\n", min_size=1))
def test_any_glob_compiles_and_a_star_matches_any_name(glob, path):
    assert matcher([glob, "*"])(path)
