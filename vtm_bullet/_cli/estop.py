"""`vtm-bullet estop`: from a study to a verdict and a report."""

from __future__ import annotations

import argparse
import re
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

from .._common.errors import FieldError, InputError
from .._common.files import require_writable, write_text, writing_together
from .._common.progress import waiting
from .._estop.report import cell_words, words
from .._estop.report.exports import UNITS, export_envelope, require_exportable
from .._estop.report.summary import summary
from .._estop.study.study import Study
from .._estop.study.template import next_command, template
from .._estop.validation import Validation, validating
from .._model.model import Model, robot_of
from .arguments import model_options
from .output import Exit, print_json, print_table, print_warning


def run(arguments: argparse.Namespace) -> Exit:
    """Run a study, or write a new one."""
    if arguments.init is not None:
        return _init(arguments)
    if arguments.for_published:
        raise InputError(
            "--for-published only goes with --init. To fit: vtm-bullet fit STUDY --published TABLE"
        )
    if arguments.study is None:
        raise InputError("Name a study, such as arm_stopping_table, or start one with --init ROBOT.urdf.")
    study, checkpoint = Study.load(arguments.study, **model_options(arguments)), arguments.checkpoint
    if arguments.strict:
        study = study.with_values({"strict": True})
    if checkpoint is None and arguments.out and study.search:
        checkpoint = arguments.out / "checkpoint"
    # An id holds a joint's name, and that may hold a slash.
    folder, written = arguments.out or Path(), []
    exports = {stop: re.sub(r"[^\w.-]", "_", stop) + ".yaml" for stop in arguments.export}
    if arguments.out or exports:
        from .._estop.report.page import CELL, FILES, write_estop_report

        require_writable(folder, *((*FILES, CELL) if arguments.out else ()), *exports.values())
    for file in arguments.export_envelope:
        require_exportable(study, file)
        require_writable(file.parent, file.name)
    with validating(study, scheduler=arguments.scheduler, checkpoint=checkpoint) as validation:
        refused = None
        with writing_together():
            if arguments.out:
                with waiting("Drawing the cell") if study.program else nullcontext():
                    written.append(write_estop_report(validation, folder))
            for stop, name in exports.items():
                try:
                    validation.scenario(stop).save(folder / name)
                    written.append(folder / name)
                except FieldError as error:
                    refused = refused or InputError(f"--export {error.problem}")
        # Only the run shows which ids there are, so a mistyped one does not cost the report.
        if refused:
            raise refused
        for file in arguments.export_envelope:
            try:
                with waiting(f"Writing {file}"):
                    written.append(export_envelope(validation, file))
            except InputError as error:
                if validation.passed:
                    raise
                print_warning(str(error))  # The verdict matters more, and says why.
    earlier = (
        {*folder.glob("worst.yaml"), *folder.glob("c[012]-*.yaml")} - {*written} if arguments.out else ()
    )
    for file in sorted(earlier):
        print_warning(f"{file} is left from an earlier run, and may not be a stop of this study.")
    # The model's came as warnings, and the doubts stand beside the verdict.
    elsewhere = [*study.model.warnings, *(each.message for each in validation.doubts if not arguments.json)]
    for note in validation.notes:
        if note not in elsewhere:
            print(f"note: {note}", file=sys.stderr)
    if arguments.json:
        print_json(summary(validation))
    else:
        _print_verdict(validation)
        for file in written:
            print(
                f"Wrote {file}"
                + (f", in {UNITS[file.suffix.lower()]}" if file in arguments.export_envelope else "")
            )
        if arguments.out and (folder / CELL).exists():
            print(f"Wrote {folder / CELL}")
        if not arguments.out:
            print("Add --out DIR for the report and every row.")
    return Exit.DONE if validation.passed else Exit.LIMIT_NOT_MET


def _init(arguments: argparse.Namespace) -> Exit:
    if (
        arguments.out
        or arguments.export
        or arguments.scheduler
        or arguments.checkpoint
        or arguments.strict
        or arguments.export_envelope
    ):
        raise InputError("--init only writes a study. Name its file in place of --out and the like.")
    file = Path(arguments.study or "study.yaml")
    if file.exists():
        raise InputError(f"{file} exists already. Name another: vtm-bullet estop --init ROBOT NEW.yaml")
    model = Model.from_urdf(arguments.init, **model_options(arguments))
    if not model.joints:
        raise InputError(f"{model.source} has no movable joint, so there is nothing to stop.")
    write_text(file, template(robot_of(model), file, for_published=arguments.for_published))
    for warning in model.warnings:
        print_warning(warning)
    then = next_command(shlex.quote(str(file)), for_published=arguments.for_published)
    if arguments.json:
        print_json({"study": str(file)})
    else:
        print(f'Wrote {file}. Replace each "?" in it, then run: {then}')
    return Exit.DONE


def _print_search(validation: Validation) -> None:
    for each in validation.search:
        header = [f"search in category {each.category}", "median", "99% within", "worst found", "in stop"]
        print_table(header, words.worst_cells(each), align="<>>><")
        print(*words.sentences(validation, each), sep="\n")
        print(f"Most of the travel's variance: {words.most_influential(each.odds['distance'].influence)}\n")


def _print_cell(validation: Validation) -> None:
    if validation.safeguards:
        header = ["safeguard", "after", "hazard", "K", "T", "D", "Z", "required", "actual", ""]
        lines = [
            [name, f"ISO 13855:{each.edition}", each.hazard, *cell_words.standoff_cells(validation, name)]
            for name, each in validation.safeguards.items()
        ]
        print_table(header, lines, align="<<<>>>>>><")
        print()
    if validation.zones:
        lines = [[name, *cell_words.zone_cells(each)] for name, each in validation.zones.items()]
        print_table(["zone", "nearest", "in stop", "at least", "clearance", ""], lines, align="<<<>><")
        print()


def _print_verdict(validation: Validation) -> None:
    header = ["category", "stops of", "longest", "axis travel", "tool travel", "all at rest"]
    if longest := words.longest_cells(validation):
        print_table(header, longest, align="<<<>>>")
        print()
    if validation.search:
        _print_search(validation)
        for row in validation.further_stops:
            print(
                f"{row.id}. {words.describe(row)}",
                end="\n\n" if row is validation.further_stops[-1] else "\n",
            )
    _print_cell(validation)
    print_table(
        ["check", "limit", "worst", "in stop", ""], map(words.check_cells, validation.checks), align="<>><<"
    )
    print(f"\nWorst case ({validation.worst.id}). {words.describe(validation.worst)}")
    for each in validation.separation:
        if each.iso_ts_15066 and each.iso_13855:
            Sp, S = words.amount(each.iso_ts_15066.Sp, "m"), words.amount(each.iso_13855.S, "m")
            print(f"Separation in category {each.category}: {Sp} after ISO/TS 15066, {S} after ISO 13855.")
    if validation.speed_limit:
        print(f"Highest speed. {cell_words.speed_limit(validation)}")
    if program := validation.study.program:
        speed, time = words.percent(program.speed or 1.0), cell_words.seconds(validation.cycle_time)
        print(f"At {speed} speed the cycle takes {time}.")
    for doubt in validation.doubts:
        print(f"\nDoubt ({doubt.kind}). {doubt.message}")
    if validation.doubts:
        print("\nMend each doubt, or say in the study why it does not hold:  accept: {KIND: reason}")
    print(f"\n{words.verdict(validation)}")
