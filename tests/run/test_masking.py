"""Secrets reach neither the terminal nor any file in the output folder."""

from tests.support import red_cases

SECRETS = ["hunter<&>'2", "url-password", "header-value", "layer-made", "second line of key"]


def test_no_secret_leaves_a_run(tfci, job, write, stand_in, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_TOKEN", SECRETS[0])
    monkeypatch.setenv("MY_SECRET", f"first line of key\n{SECRETS[4]}")
    write(
        "envs/ci_default",
        """
        TFCI_API_KEY=layer-made
        echo $TFCI_API_KEY
        TFCI_BAZEL_COMMON_ARGS="--remote_cache=https://me:url-password@cache.invalid
          --remote_header 'authorization=Bearer header-value'"
        """,
    )
    stand_in("bazel", 'echo "$@"; env; echo url-password header-value; exit 1')
    failure = '<failure message="hunter&lt;&amp;&gt;\'2"/>'
    write("unit.xml", f'<testsuite><testcase name="n">{failure}</testcase></testsuite>')
    job(
        {
            "run": 'cp unit.xml "$TFCI_OUTPUT_DIR"; printf layer-; sleep 0.2; echo made',
            "junit": "*/unit.xml",
        },
        {"bazel": 'test $TFCI_BAZEL_COMMON_ARGS "--x=$GITHUB_TOKEN"', "always": True},
    )
    commands = ["run j", "plan j", "plan j --json", "env show", "env show --json", "env lint"]
    commands += ["env explain TFCI_API_KEY", "env explain TFCI_BAZEL_COMMON_ARGS"]
    texts = [done.stdout + done.stderr for done in (tfci(*c.split()) for c in commands)]
    texts += [p.read_text() for p in (tmp_path / "build_output").rglob("*") if p.is_file()]
    everything = "\n".join(texts).replace("printf layer-", "")
    assert [secret for secret in ["hunter", *SECRETS] if secret in everything] == []
    assert "https://***@cache.invalid" in everything
    assert red_cases(tmp_path)[0].startswith("n: ***")


def test_a_failing_layer_does_not_show_its_secret(tfci, write):
    write("envs/ci_default", "MY_TOKEN=layer-made\necho $MY_TOKEN\nexit 1")
    stderr = tfci("env", "show").stderr
    assert ("layer-made" in stderr, "***" in stderr) == (False, True)
