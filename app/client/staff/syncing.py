"""`kedface enroll LIST --sync`: shows the plan, asks, and carries it out.

No state is kept between runs. Each plans from what the service holds, so one that was interrupted
is finished by the next.
"""

import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from app.client.connection import Connection, Json, RefusalError
from app.client.staff.enrolling import EnrolOptions, Outcome, enrol, in_parallel
from app.client.staff.enrolment_report import describe_change, note_outcome, report_run
from app.client.staff.entries import Entry
from app.client.staff.list_names import list_name
from app.client.staff.sync_plan import Change, Plan, Step, despite_failed_photo
from app.client.terminal import Exit, confirm, local_time, note, print_json, print_table
from app.errors import Code
from core.errors import KedfaceError

Result = Literal["added", "updated", "erased", "failed", "planned"]


@dataclass(frozen=True)
class StepOutcome:
    step: Step
    result: Result
    enrolments: Sequence[Outcome] = ()
    refusal: str | None = None


def sync(
    connection: Connection,
    plan: Plan,
    options: EnrolOptions,
    *,
    dry_run: bool,
    yes: bool,
    allow_shrink: bool,
    as_json: bool,
) -> Exit:
    _show(plan, as_json)
    if as_json:
        for row in plan.failures:
            print_json(_failure_record(row))
        for step in plan.steps if dry_run else ():
            print_json(_record(StepOutcome(step, "planned")))
    if plan.is_drastic and not allow_shrink:
        raise _too_drastic(plan)
    code = Exit.YES
    if plan.steps and not dry_run:
        confirm("Make these changes?", already=yes)
        with closing(_carry_out(connection, plan, options)) as outcomes:
            always = ("added", "updated", "erased", "failed")
            code = report_run(
                outcomes, len(plan.steps), lambda one: _report(one, as_json), always, as_json
            )
    return max(code, Exit.NO if plan.failures else Exit.YES)


def _too_drastic(plan: Plan) -> KedfaceError:
    erases = f"would erase {plan.count('erase')} of {plan.enrolled_count} people"
    return KedfaceError(
        f"This list {'' if plan.listed_count else 'names nobody, and '}{erases}. "
        "Nothing was changed. If they have really left, add --allow-shrink. "
        "If it is a list of its own, name it with --list-name."
    )


def _carry_out(
    connection: Connection, plan: Plan, options: EnrolOptions
) -> Generator[StepOutcome, None, None]:
    """Carries out the plan. Erasures come first, so that no new face matches a leaver's."""

    def take(step: Step) -> StepOutcome:
        try:
            if step.action == "erase":
                connection.erase(f"subjects/{step.subject_id}")
                return StepOutcome(step, "erased")
            return _bring_up_to_date(connection, step, plan.origin, options)
        except RefusalError as error:
            return StepOutcome(step, "failed", refusal=str(error))

    for action in ("erase", "update", "add"):
        steps = [step for step in plan.steps if step.action == action]
        yield from in_parallel(connection, take, steps, options.jobs)


def _bring_up_to_date(
    connection: Connection, step: Step, origin: str, options: EnrolOptions
) -> StepOutcome:
    """Adds or updates a person. Old faces are erased only after the new ones are accepted."""
    subject_id, enrolments = step.subject_id, []
    for row in step.new_photos:
        enrolments.append(enrol(connection, row, replace(options, new_subject=True), subject_id))
        subject_id = enrolments[-1].answer.get("subject_id", subject_id)
    unchecked = step.needs_face_check and not any(one.answer for one in enrolments)
    if unchecked or any(one.code == Code.FACE_MISMATCH for one in enrolments):
        return StepOutcome(step, "failed", enrolments)
    failed = any(one.result == "failed" for one in enrolments)
    rest = despite_failed_photo(step) if failed else step
    if rest.changes:
        connection.send("PATCH", f"subjects/{step.subject_id}", _patch(rest.changes))
    for face_id in rest.adopted_faces:
        connection.send("PATCH", f"faces/{face_id}", {"origin": origin})
    for face_id in rest.old_faces:
        connection.erase(f"faces/{face_id}")
    done: Result = "added" if step.action == "add" else "updated"
    return StepOutcome(step, "failed" if failed else done, enrolments)


def _patch(changes: Sequence[Change]) -> Json:
    body: Json = {}
    for change in changes:
        field, _, key = change.field.partition(".")
        if key:
            body.setdefault("metadata_changes", {})[key] = change.after
        else:
            after = change.after
            body[field] = after.isoformat() if isinstance(after, datetime) else after
    return body


def _show(plan: Plan, as_json: bool) -> None:
    out = sys.stderr if as_json else sys.stdout
    if plan.origin != plan.file_origin:
        note(f"This file is taken for the next version of the list {list_name(plan.origin)!r}.")
    if plan.steps:
        rows = [(step.action, step.label, _description(step)) for step in plan.steps]
        print_table(("action", "person", "details"), rows, out)
    for row in plan.failures:
        note(f"{row.place}: {row.problem}")
    for remark in plan.notes:
        note(remark)
    for origin, count in plan.other_lists.items():
        note(f"The list {list_name(origin)!r} is another, and keeps its {count}.")
    counts = ", ".join(f"{plan.count(action)} to {action}" for action in ("add", "update", "erase"))
    summary = f"{counts}." if plan.steps else "Nothing to change."
    if plan.failures:
        summary += f" Rows that cannot be followed: {len(plan.failures)}."
    print(summary, file=out, flush=True)


def _description(step: Step) -> str:
    parts = [step.why] if step.why else []
    parts += [describe_change(**vars(change)) for change in step.changes]
    parts += [f"enrol {row.path}" for row in step.new_photos]
    if step.action == "add" and (expiry := local_time(step.new_photos[0].expires_at)):
        parts.append(f"expires {expiry}")
    if step.old_faces:
        parts.append(f"remove {len(step.old_faces)} old face{'s' * (len(step.old_faces) > 1)}")
    if step.adopted_faces:
        parts.append("the listed photo is enrolled already")
    return "; ".join(parts)


def _report(outcome: StepOutcome, as_json: bool) -> None:
    if as_json:
        print_json(_record(outcome))
    for enrolment in outcome.enrolments:
        note_outcome(enrolment)
    if outcome.refusal:
        note(f"{outcome.step.label}: {outcome.refusal}")


def _record(outcome: StepOutcome) -> Json:
    step = outcome.step
    reasons = [outcome.refusal, *(one.reason for one in outcome.enrolments), step.why]
    return {
        "action": step.action,
        "subject": step.name,
        "external_id": step.external_id,
        "result": outcome.result,
        "reason": next(filter(None, reasons), None),
        "changes": [vars(change) for change in step.changes],
        "new_photos": [row.path for row in step.new_photos],
        "old_faces": step.old_faces,
    }


def _failure_record(row: Entry) -> Json:
    nothing = Step("update", row.subject, row.external_id)
    return _record(StepOutcome(nothing, "failed", refusal=row.problem)) | {"action": None}
