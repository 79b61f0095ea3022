from pathlib import Path

import pytest

from graphsparse.runs._config_file import MAX_BYTES, dump_config, load_config

CONFIGS = Path(__file__).parents[2] / "configs"
CLEAN = (
    "data:\n  edges: été.csv\n  source: from\nepochs: 10\npredictor:\n  kind: ncnc\n  lr: 0.001\n"
)


@pytest.fixture
def load(tmp_path):
    def load(content, **overrides):
        path = tmp_path / "job.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, overrides)

    return load


def test_values_and_paths_relative_to_the_file(load, tmp_path):
    config = load(CLEAN)
    assert (config.epochs, config.predictor.kind, config.predictor.lr) == (10, "ncnc", 0.001)
    assert config.data.edges == tmp_path / "été.csv"


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", ".001 # slow"),
        CLEAN.replace("10", "010"),
        CLEAN.replace("10", "1e1"),
        CLEAN.replace("10", '"10"'),
        CLEAN.replace("ncnc", "NCNC"),
        "---\n" + CLEAN + "encoder:\n  # lr: 1\n",
        CLEAN + "  completion:\nbatch_size: ~\nmetric:\n",
    ],
)
def test_ordinary_variations_read_alike(load, variant):
    assert load(variant) == load(CLEAN)


@pytest.mark.parametrize("name", ["no", "007", "1e3", "12:30", "none"])
def test_a_column_name_stays_text(load, name):
    assert load(CLEAN.replace("from", name)).data.source == name


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "epoch: 3", r"unknown key epoch \(did you mean epochs\?\)"),
        (CLEAN + "Runs: 3", r"unknown key Runs \(did you mean runs\?\)"),
        (CLEAN + "  dropuot: 0", r"unknown key predictor.dropuot \(did you mean predictor.dropout"),
        (CLEAN + "kind: ncn", r"unknown key kind \(did you mean predictor.kind\?\)"),
        (CLEAN + "epochs: 3", "line 8: epochs is set twice"),
        (CLEAN + "  lr: 1", "line 8: lr is set twice"),
        (CLEAN + "\tlr: 1", "line 8: found character.*use spaces, not tabs"),
        (CLEAN + "runs:2\n\nseed: 1", "line 8: .*a space after the colon"),
        (CLEAN.replace("source: from", "separator: ,"), "line 3: .*put the value in quotes"),
        (CLEAN.replace("source: from", "comment: %"), "line 3: .*put the value in quotes"),
        (CLEAN.replace("été.csv", r'"C:\Users\a.csv"'), "line 2: .*single quotes"),
        (CLEAN + "encoder.lr: 1", r"unknown key encoder.lr \(write each part on its own line"),
        (CLEAN + "runs: 0", "runs should be greater than or equal to 1, got '0'"),
        (CLEAN + "runs: 1.5", "runs should be a valid integer"),
        (CLEAN + "runs: 1.000", "runs: 1.000 is ambiguous"),
        (CLEAN + "runs: yes", "runs should be a valid integer"),
        (
            CLEAN + "metric: f1",
            "metric should be recall@10, ndcg@10, auc, ap, mrr or hits@K, got 'f1'",
        ),
        (CLEAN + "encoder: gcn", "encoder must hold indented lines"),
        (CLEAN + "version: 4", "version should be less than or equal to 3"),
        (CLEAN + "  module: my model", "predictor.module should be an import path"),
        (CLEAN + "  options: {a: 1}", "predictor: has options but no module"),
        (CLEAN + "neighbors: [5, -2]", "neighbors.1 should be greater than or equal to -1"),
        ("data: {edges: a, split: b.npz, test: 0.5}", "test does not apply to the fixed split"),
        (CLEAN.replace("0.001", "0,001"), "predictor.lr should be a valid number.*'0,001'"),
        (CLEAN.replace("0.001", "nan"), "predictor.lr should be a finite number"),
        (CLEAN.replace("source: from", "comment: #"), "line 3: put # in quotes"),
        (CLEAN.encode("cp1252"), "expected UTF-8"),
        ("", "needs either dataset or edges"),
        ("data: {dataset: cora, edges: a}", "got both"),
        ("data: {dataset: ogbl-ddi, test: 0.5}", "test does not apply to the dataset ogbl-ddi"),
        ("data: {edges: a, valid: 0.5, test: 0.5}", "leave no edges"),
        ("a,b\nb,c\n", "an edge file goes after --edges"),
        ("[" * 1000, "nested too deeply"),
        ("#" * (MAX_BYTES + 1), "at most 64 KiB"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_one_line_with_the_file_and_the_cause(load, content, message):
    with pytest.raises(ValueError, match=message) as raised:
        load(content)
    assert "job.yaml" in str(raised.value)
    assert "\n" not in str(raised.value)


def test_overrides_win_and_their_paths_are_relative_to_the_caller(load):
    config = load(CLEAN, **{"data.edges": "b.csv", "predictor.completion.pt": "0.1"})
    assert (config.data.edges, config.predictor.completion.pt) == (Path.cwd() / "b.csv", 0.1)
    assert config.predictor.kind == "ncnc"


@pytest.mark.parametrize("text", ["null", "", "\t", "#", "~"])
def test_a_resolved_config_reads_back(load, text):
    config = load(CLEAN, **{"data.comment": text, "encoder.lr": 1e-7})
    assert load(dump_config(config)) == config


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*_ncn*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_config_is_what_its_name_says(path):
    config = load_config(path, {})
    assert path.stem == f"{config.data.dataset.removeprefix('ogbl-')}_{config.predictor.kind}"


def test_an_earlier_config_becomes_the_settings_that_it_meant(load):
    ncn = "lr_decay: false\npredictor: {kind: ncn, lr: 0.003}\nnegatives: {hard: 0}\n"
    file = "data: {edges: a, keep: all, by_time: false, directed: false}\n"
    file += "encoder: {flow: target_to_source}\n"
    first = file + ncn + "select: auc\ncandidates: scorer"
    assert load("version: 1\ndata: {edges: a}") == load(first)
    assert load("version: 2\ndata: {edges: a}") == load(file)
    assert load("version: 2\ndata: {edges: a}\nselect: null") == load(file + "select: auc")
    assert load("version: 2\ndata: {edges: a, by_time: true}").data.held_out["split_ties"]
    assert not load("version: 3\ndata: {edges: a, by_time: true}").data.held_out["split_ties"]
    assert load("data: {dataset: cora}") == load("version: 3\ndata: {dataset: cora}\n" + ncn)


def test_there_is_one_set_of_defaults(load):
    configs = load("data: {edges: a}"), load("version: 3\ndata: {dataset: cora}")
    first, second = (config.model_dump(exclude={"data"}) for config in configs)
    assert first == second


@pytest.mark.parametrize("key", ["epochs.many", "neighbors.first"])
def test_an_override_below_a_value_is_refused(load, key):
    with pytest.raises(ValueError, match=f"cannot set {key}"):
        load(CLEAN + "neighbors: [1]", **{key: 1})


def test_a_modules_options_are_typed_and_read_back(load):
    options = "{a: 2, b: 1e-3, c: [True, 007, mean], d: null}"
    config = load(CLEAN + f"  module: mine:Dot\n  options: {options}")
    assert config.predictor.options == {"a": 2, "b": 0.001, "c": [True, "007", "mean"], "d": None}
    assert load(dump_config(config)) == config


@pytest.mark.parametrize("name", ["cora", "citeseer", "ddi"])
def test_a_best_config_is_one_two_hop_model(name):
    config = load_config(CONFIGS / f"{name}_two_hop.yaml", {})
    assert (config.data.dataset.removeprefix("ogbl-"), config.predictor.kind) == (name, "two_hop")


def test_the_commented_config_shows_the_defaults():
    defaults = load_config(None, {"data.edges": CONFIGS / "edges.csv"})
    assert load_config(CONFIGS / "own_graph.yaml", {}) == defaults


def test_a_shipped_config_goes_by_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config("cora_ncn") == load_config(CONFIGS / "cora_ncn.yaml")
    assert load_config("own_graph").data.edges.parent == tmp_path
    with pytest.raises(ValueError, match=r"cora is no file, nor one of the configs .*cora_ncn"):
        load_config("cora")
