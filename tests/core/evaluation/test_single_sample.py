import json

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from core.errors import DataError
from core.evaluation.decisions import Answers


def test_a_miss_is_a_wrong_name_a_weak_score_or_no_face():
    strangers = np.linspace(0, 0.99, 100)  # the best two are named: 0.98 and 0.99
    answers = Answers(
        np.array([0.975, 0.965, 1.0, -np.inf, *strangers]),
        np.array([True, True, False, True, *[False] * 100]),
        np.arange(104) < 4,
    )
    assert answers.misses().tolist() == [False, True, True, True]


def test_a_manifest_is_evaluated_beside_the_baseline(orl_dir, weights_dir, tmp_path):
    rows = [f"s{person}/1.pgm,gallery" for person in range(1, 13)]
    rows += [f"s{person}/{number}.pgm,probe" for person in (2, 3, 13, 14) for number in (2, 3)]
    manifest = tmp_path / "protocol.csv"

    def run():
        manifest.write_text("\n".join(["path,role", *rows, "s15/absent.pgm,probe"]))
        command = ["evaluate", "single-sample", manifest, "--root", orl_dir, "--out", tmp_path]
        command += ["--simpler", "neural", "--threads", 1]
        settings = {"KEDFACE_WEIGHTS_DIR": str(weights_dir)}
        CliRunner().invoke(cli, list(map(str, command)), env=settings, catch_exceptions=False)
        return json.loads((tmp_path / "report.json").read_text())

    report = run()
    assert report["problem_counts"]["unreadable"] == 1
    misses = {row["stage"]: row for row in report["tables"]["Misses (%)"]}
    assert misses["Baseline: cosine of SFace embeddings"]["clear"]["value"] == 0
    assert misses["+ normalisation (kedface)"]["clear"]["value"] == 0
    clear, *_ = report["tables"]["Verification against a second photo"]
    assert (clear["impostor pairs"], clear["genuine accepted (%)"]["value"]) == (8 * 12 - 4, 1)
    reported = {row["probes"]: row for row in report["tables"]["What is reported (%)"]}
    assert all(reported[kind][kind]["value"] > 0.5 for kind in ("mask", "sunglasses"))

    del rows[:12]
    with pytest.raises(DataError, match="gallery photos"):
        run()
