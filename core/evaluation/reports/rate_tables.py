"""The tables that the protocols of a served model share."""

from collections.abc import Mapping

import numpy as np

from core.evaluation.attempts import Attempts, Verifications
from core.evaluation.estimates import Estimate
from core.evaluation.face_sets import FaceSet
from core.evaluation.reports.report import Cell, Table
from core.model.model import Model
from core.scoring.conditions import NONE, is_unusable, worn

IDENTIFICATION = "Identification at default settings (%)"
SECOND_PHOTO = "Verification against a second photo"


def identification_table(heading: str, cases: Mapping[str, Attempts], note: str) -> Table:
    rows = [
        [name, a.strangers_named(), a.rightly_named(), a.wrongly_named(), a.names_withheld()]
        for name, a in cases.items()
    ]
    columns = [heading, "strangers named", "rightly named", "wrongly named", "name withheld"]
    note += " The last three columns are shares of the enrolled people's probes."
    return Table(IDENTIFICATION, columns, rows, note)


def verification_table(
    heading: str, cases: Mapping[str, Verifications], title: str = SECOND_PHOTO
) -> Table:
    rows: list[list[Cell]] = []
    for name, case in cases.items():
        rate = case.false_match_rate()
        false_matches = rate.in_ten_thousand() if rate else (None, None)
        rows.append([name, int(case.impostor_pairs.sum()), *false_matches, case.genuine_accepted()])
    measures = ["false matches in 10,000", "95% interval", "genuine accepted (%)"]
    return Table(title, [heading, "impostor pairs", *measures], rows)


def labels_table(model: Model, cases: Mapping[str, FaceSet]) -> Table:
    """Which occlusion the service reports for each set of photos."""
    kinds = NONE, *model.acquisition.conditions.occlusions
    rows: list[list[Cell]] = []
    for name, faces in cases.items():
        reported, once = worn(faces.probes.conditions), np.ones(len(faces), int)
        hits = [(reported == kind) & faces.found for kind in range(len(kinds))]
        hits += [~faces.found, is_unusable(faces.probes.conditions)]
        shares = (Estimate.over_people(faces.people[hit, None], faces.people, once) for hit in hits)
        rows.append([name, *shares])
    return Table("What is reported (%)", ["probes", *kinds, "no face", "unusable"], rows)
