"""Help, completions and mistakes. No service is needed."""

import re
import subprocess

import pytest

from harness import manifest


def test_every_command_has_help_and_is_in_the_man_page(trimpot):
    commands = re.findall(r"^  (\w+) ", trimpot("--help").stdout, re.M)
    assert {"run", "serve", "validate", "render", "get", "backup", "kubeconfig"} < set(commands)
    manual = trimpot("manual").stdout
    for command in commands:
        assert f"Usage: trimpot {command} " in trimpot(command, "-h").stdout
        assert f".SS\n\\&trimpot {command} " in manual
    assert trimpot("help", "run").stdout == trimpot("run", "--help").stdout
    assert re.fullmatch(r"trimpot \d+\.\d+\.\d+\n", trimpot("--version").stdout)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", "Commands:"),
        ("exprot", 'did you mean "export"'),
        ("run", "expected FILE"),
        ("run a.yaml b.yaml", 'did not expect "b.yaml"'),
        ("run missing.yaml", "cannot read missing.yaml"),
        ("run .", "Is a directory"),
        ("run /dev/null", "no manifest"),
        ("run /dev/zero", "limit"),
        ("run m.yaml --replac", "did you mean --replace"),
        ("run m.yaml -o xml", "json|yaml"),
        ("run m.yaml --data", "needs a value"),
        ("run m.yaml --replace=no", "takes no value"),
        ("run m.yaml -n other", '--namespace says "other"'),
        ("run m.yaml --config m.yaml", "m.yaml:2: "),
        ("wait demo --timeout soon", "1h30m"),
        ("wait demo --for ever", "condition=TYPE"),
        ("report loss", "NAME=NUMBER"),
        ("report loss=low", "NAME=NUMBER"),
        ("report loss=1 --step x", "whole number"),
        ("serve --tls-key key.pem", "go together"),
        ("completion csh", "bash|zsh|fish"),
    ],
)
def test_a_mistake_exits_2_with_advice(trimpot, line, advice):
    trimpot.write("m.yaml", {**manifest(), "metadata": {"name": "demo", "namespace": "mine"}})
    done = trimpot(*line.split(), status=2)
    assert advice in done.stderr
    assert done.stdout == ""
    assert not (trimpot.folder / ".trimpot").exists()


@pytest.mark.parametrize("line", ["get", "logs x", "export x", "delete x", "backup x", "kubeconfig", "suspend x"])
def test_a_client_with_nothing_to_talk_to_says_what_to_do(trimpot, line):
    assert "TRIMPOT_URL" in trimpot(*line.split(), status=1).stderr
    assert list(trimpot.folder.iterdir()) == []


def test_report_is_harmless_outside_a_trial(trimpot):
    assert "not a trial" in trimpot("report", "loss=1").stderr


def test_output_that_cannot_be_written_is_a_failure(trimpot):
    with open("/dev/full", "w") as full:
        assert "No space" in trimpot("--help", stdout=full, status=1).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ex", "export"), ("get tr", "trials"), ("get -o y", "yaml"), ("suspend --int", "--interrupt"), ("run m", "")],
)
def test_bash_completes(trimpot, typed, offered):
    script = f"""{trimpot("completion", "bash").stdout}
        COMP_WORDS=(trimpot {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _trimpot trimpot "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered
