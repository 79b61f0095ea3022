import runpy
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/train_ncn.py"


def test_the_example_is_short_and_soon_beats_common_neighbours(planetoid_root, monkeypatch, capsys):
    assert len(EXAMPLE.read_text().splitlines()) < 80
    options = "--root", str(planetoid_root), "--seeds", "0", "--epochs", "8"
    monkeypatch.setattr(sys, "argv", ["train_ncn.py", *options])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > 50  # they score about 34
