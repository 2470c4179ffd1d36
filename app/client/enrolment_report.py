"""What `kedface enroll` prints."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from app.client.enrolling import Outcome
from app.client.entries import Entry
from app.client.terminal import Exit, counted, note, print_table, printable


def show_plan(entries: Sequence[Entry]) -> Exit:
    rows = [(entry.path, entry.subject, entry.metadata) for entry in entries if not entry.problem]
    cells = [
        [printable(cell) for cell in (path, name, json.dumps(more, ensure_ascii=False))]
        for path, name, more in rows
    ]
    print_table(("photo", "subject", "metadata"), cells)
    for entry in entries:
        if entry.problem:
            note(f"{_place(entry)}: {entry.problem}")
    return Exit.YES if len(rows) == len(entries) else Exit.NO


def report_enrolment(outcomes: Iterable[Outcome], total: int, as_json: bool) -> Exit:
    counts: Counter[str] = Counter()
    try:
        with counted(outcomes, "Enrolling", total) as arriving:
            for outcome in arriving:
                counts[outcome.result] += 1
                _report(outcome, as_json)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    finally:
        if counts:
            _summarise(counts, total, as_json)
    return Exit.NO if counts["failed"] else Exit.YES


def _report(outcome: Outcome, as_json: bool) -> None:
    entry = outcome.entry
    if as_json:
        facts = {k: v for k, v in vars(outcome).items() if k != "entry"}
        print(json.dumps({"photo": str(entry.path), "subject": entry.subject} | facts), flush=True)
    if outcome.reason:
        note(f"{_place(entry)}: {outcome.reason}")
    if outcome.also_matches:
        others = ", ".join(outcome.also_matches)
        note(f"{_place(entry)}: {entry.subject} also matches {others}. Is it one person?")


def _summarise(counts: Counter[str], total: int, as_json: bool) -> None:
    summary = (
        f"{counts['enrolled']} enrolled, {counts['already_enrolled']} already enrolled, "
        f"{counts['failed']} failed."
    )
    if left := total - counts.total():
        summary += f" Stopped with {left} to go: run the same command again to go on."
    print(summary, file=sys.stderr if as_json else sys.stdout)


def _place(entry: Entry) -> str:
    return f"{entry.path} ({entry.where})" if entry.where else str(entry.path)
