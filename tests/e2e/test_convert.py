"""`trimpot convert`, for Weights & Biases sweep files."""

import ast
import json
import math
import sys

import pytest
import yaml

HEAD = "program: train.py\nmethod: random\nmetric: {name: loss}\n"


def convert(trimpot, text):
    done = trimpot("convert", trimpot.write("sweep.yaml", text))
    return yaml.safe_load(done.stdout), done.stderr


def test_every_distribution_becomes_the_range_that_it_draws_from(trimpot):
    e = math.exp
    cases = [
        ("min: 1, max: 4", "int", 1, 4, None, None),
        ("min: 1.0, max: 4", "double", 1, 4, None, None),
        ("min: '1e-3', max: 1", "double", 0.001, 1, None, None),
        ("distribution: int_uniform, min: -1, max: 4", "int", -1, 4, None, None),
        ("distribution: uniform, min: 0, max: 1", "double", 0, 1, None, None),
        ("distribution: q_uniform, min: 10, max: 61, q: 8", "int", 8, 64, 8, None),
        ("distribution: q_uniform, min: 0.29, max: 0.71, q: 0.1", "double", 0.3, 0.7, 0.1, None),
        ("distribution: q_uniform, min: 0, max: 3", "int", 0, 3, None, None),
        ("distribution: log_uniform, min: -9, max: -2", "double", e(-9), e(-2), None, "logUniform"),
        ("distribution: log_uniform_values, min: 1e-5, max: 1", "double", 1e-5, 1, None, "logUniform"),
        ("distribution: q_log_uniform, min: 2, max: 5, q: 2", "int", 8, 148, 2, "logUniform"),
        ("distribution: q_log_uniform_values, min: 32, max: 256, q: 8", "int", 32, 256, 8, "logUniform"),
        ("distribution: inv_log_uniform, min: 1, max: 3", "double", e(-3), e(-1), None, "logUniform"),
        ("distribution: inv_log_uniform_values, min: 0.1, max: 2", "double", 0.1, 2, None, "logUniform"),
        ("distribution: beta", "double", 0, 1, None, None),
    ]
    inexact = [
        ("distribution: normal, mu: 5, sigma: 0.5", "double", 3.5, 6.5, None, "normal"),
        ("distribution: q_normal, sigma: 3, q: 2", "int", -8, 8, 2, "normal"),
        ("distribution: log_normal", "double", e(-3), e(3), None, "logNormal"),
        ("distribution: q_log_normal, q: 0.5", "double", 0.5, 20, 0.5, "logNormal"),
        ("distribution: q_beta, a: 2, b: 5, q: 0.25", "double", 0, 1, 0.25, None),
    ]
    lines = [f"  p{i}: {{{case[0]}}}\n" for i, case in enumerate(cases + inexact)]
    manifest, warnings = convert(trimpot, f"{HEAD}parameters:\n{''.join(lines)}")
    for i, (entry, (text, *expected)) in enumerate(zip(manifest["spec"]["parameters"], cases + inexact)):
        found = [entry["parameterType"], *map(entry["feasibleSpace"].get, ("min", "max", "step", "distribution"))]
        assert found == [pytest.approx(each, rel=1e-12) if isinstance(each, float) else each for each in expected], text
        assert (f":{i + 5}: warning: parameters.p{i}:" in warnings) == (i >= len(cases)), (text, warnings)
    assert len(manifest["spec"]["parameters"]) == len(lines)


@pytest.mark.parametrize(
    ("stopping", "settings"),
    [("min_iter: 4", ["4", "3"]), ("max_iter: 27, s: 2", ["3", "3"]), ("max_iter: 8, s: 9, eta: 2", ["1", "2"])],
)
def test_the_rest_of_a_sweep(trimpot, stopping, settings):
    manifest, warnings = convert(
        trimpot,
        "name: 1st Try_of BERT!\nprogram: a.py\nmethod: bayes\nrun_cap: 7\nproject: p\nrun_cpa: 1\n"
        f"metric: {{name: val/acc, goal: maximize, target: 0.9}}\nearly_terminate: {{type: hyperband, {stopping}}}\n"
        "parameters: {k: {values: [a, b, c], probabilities: [0.5, 0, 0.5]}, n: {values: [16, 1e-3, 2.0]}}",
    )
    spec = manifest["spec"]
    assert manifest["metadata"]["name"] == "st-try-of-bert"
    assert spec["objective"] == {"type": "maximize", "objectiveMetricName": "val/acc", "goal": 0.9}
    assert (spec["algorithm"], spec["maxTrialCount"]) == ({"algorithmName": "auto"}, 7)
    assert [setting["value"] for setting in spec["earlyStopping"]["algorithmSettings"]] == settings
    lists = [(entry["parameterType"], entry["feasibleSpace"]["list"]) for entry in spec["parameters"]]
    assert lists == [("categorical", ["a", "c"]), ("discrete", ["16", "0.001", "2.0"])]
    assert all(word in warnings for word in ("project: has no equivalent", '"run_cap"', "probabilities"))


PARAMETERS = """
parameters:
  flag: {values: [true, false]}
  text: {value: "it's $(HOME) \\"x\\""}
  nothing: {value: null}
  net:
    parameters:
      kind: {value: relu}
      deep: {parameters: {sizes: {value: [1, 2.0, "a'b"]}, mixed: {values: [auto]}, on: {value: true}}}
"""
NET = {"kind": "relu", "deep": {"sizes": [1, 2.0, "a'b"], "mixed": "auto", "on": True}}
TEXT = 'it\'s $(HOME) "x"'


def arguments_of_trials(trimpot, *words):
    """What the program was given in each of the grid's two trials. A word that names a file becomes its content."""
    program = """import json, os, sys
words = [open(word).read() if os.path.isfile(word) else word for word in sys.argv[1:]]
print(json.dumps(words), file=open("calls", "a"))
print("loss=1")"""
    trimpot.write("train.py", program)
    command = json.dumps(["${env}", sys.executable, "${program}", *words])
    sweep = trimpot.write("sweep.yaml", f"{HEAD.replace('random', 'grid')}command: {command}{PARAMETERS}")
    trimpot("run", trimpot.write("m.yaml", trimpot("convert", sweep).stdout), env={"PLACE": "a 'b'"})
    return [json.loads(line) for line in (trimpot.folder / "calls").read_text().splitlines()]


@pytest.mark.parametrize(
    ("macro", "form"),
    [
        ("args", "--{}={}"),
        ("args_no_hyphens", "{}={}"),
        ("args_no_equals", "--{}\0{}"),
        ("args_override_hydra", "++{}={}"),
    ],
)
def test_a_program_gets_the_arguments_that_an_agent_gives(trimpot, macro, form):
    for flag, words in zip((True, False), arguments_of_trials(trimpot, f"${{{macro}}}"), strict=True):
        values = {"flag": flag, "text": TEXT, "nothing": None, "net": NET}
        assert words == "\0".join(form.format(*pair) for pair in values.items()).split("\0")


def test_switches_and_variables(trimpot):
    on, off = arguments_of_trials(trimpot, "--at=${envvar:PLACE}/$(x) *", 3, "${args_no_boolean_flags}")
    assert on[:4] == ["--at=a 'b'/$(x) *", "3", "--flag", f"--text={TEXT}"]
    assert off == on[:2] + on[3:]
    assert ast.literal_eval(on[-1].removeprefix("--net=")) == NET


def test_json_as_an_argument_and_as_a_file(trimpot):
    for flag, words in zip(
        (True, False), arguments_of_trials(trimpot, "${args_json}", "${args_json_file}"), strict=True
    ):
        assert list(map(json.loads, words)) == [{"flag": flag, "text": TEXT, "nothing": None, "net": NET}] * 2


def test_a_sweep_of_a_function_waits_for_workers(trimpot):
    manifest, warnings = convert(trimpot, "method: grid\nparameters: {a: {values: [1]}}")
    assert manifest["spec"]["runner"] == "external"
    assert "program: is missing" in warnings and "metric: is missing" in warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEAD + "parameters:\n  a: {distribution: log_unifrom, min: 1, max: 2}",
            ':5: parameters.a: there is no distribution "log_unifrom" over numbers; did you mean "log_uniform"',
        ),
        (HEAD + "parameters: {a: {distribution: log_uniform, min: 1, max: 1000}}", "use log_uniform_values"),
        (HEAD + "parameters: {a: {min: 1}}", "needs min and max"),
        (HEAD + "parameters: {a: 3}", "parameters.a: must be a mapping"),
        (HEAD + "parameters: {a: {values: 3}}", "must be a list"),
        (HEAD + "parameters: {a: {values: [1], min: 0}}", "keep one"),
        (HEAD.replace("random", "grid") + "parameters: {a: {min: 0.1, max: 1}}", "step"),
        ("method: grid\ncommand: ['${program}']\nparameters: {a: {value: 1}}", "names no program"),
        ("kind: Experiment", "already an Experiment"),
        ("", "must hold one sweep"),
    ],
)
def test_a_faulty_sweep_is_refused_with_its_cause(trimpot, text, message):
    done = trimpot("convert", "-", input=text, status=2)
    assert message in done.stderr and not done.stdout
