"""One fit, with its validation and its audit. Neither is imported unless it is wanted."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gainwood.assess.results import METRIC_NAMES, Finding, Validation, flagged_columns, score_text
from gainwood.errors import InputError, LeakWarning
from gainwood.grow.shaping import Fitted
from gainwood.grow.trainer import Trainer
from gainwood.options import Options
from gainwood.table.schema import Reading
from gainwood.text import counted, listed, plain

if TYPE_CHECKING:
    from gainwood.assess.holdout import Folds, OwnRows


@dataclass(frozen=True)
class Assessed:
    fitted: Fitted
    validation: Validation | None = None
    findings: tuple[Finding, ...] = ()
    dropped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    warning: LeakWarning | None = None


def check_options(options: Options) -> None:
    if options.drop_leaks and not options.audit:
        raise InputError("drop_leaks leaves out what the audit flags, so the audit cannot be switched off.")
    if options.test is not None and not options.validate:
        raise InputError("test gives the rows to validate on, so validation cannot be switched off.")


def fit_and_assess(trainer: Trainer, options: Options, reading: Reading) -> Assessed:
    check_options(options)
    # Planned first, so that a bad group, time or test table is reported before the work.
    plan, notes = _plan(trainer, options, reading) if options.validate else (None, ())

    findings: tuple[Finding, ...] = ()
    if options.audit:
        from gainwood.assess.audit import find_problems

        findings = find_problems(trainer, plan)
    flagged = flagged_columns(findings)
    dropped = flagged if options.drop_leaks else ()
    fitted = trainer.fit(without=dropped)
    used = {trainer.data.columns[at].name for at in fitted.tree.used} if flagged else set()
    relied_on = [name for name in flagged if name in used]

    validation = None
    if plan:
        from gainwood.assess.validate import score_without, validate

        validation = validate(trainer, plan, fitted, dropped)
        if validation is None:
            notes += (f"There is no held-out score: {trainer.data.target.name} is the same in every held-out row.",)
        elif relied_on:
            # All of them go, or the next leak would take the place of the one that the tree uses.
            left_out = tuple(dict.fromkeys([*relied_on, *flagged]))
            validation = replace(validation, without=score_without(trainer, plan, left_out))
    warning = leak_warning(relied_on, findings, validation) if relied_on else None
    return Assessed(fitted, validation, findings, dropped, notes, warning)


def _plan(trainer: Trainer, options: Options, reading: Reading) -> "tuple[Folds | OwnRows | None, tuple[str, ...]]":
    from gainwood.assess.holdout import N_FOLDS, plan_folds, read_test

    if options.test is not None:
        own = read_test(trainer.data, options, reading)
        return own, own.notes
    if folds := plan_folds(trainer.data, options.seed):
        return folds, ()
    rows = counted(trainer.data.n_rows, "row")
    return None, (f"There is no held-out score: the table has {rows}, too few for {N_FOLDS} folds.",)


def leak_warning(relied_on: list[str], findings: tuple[Finding, ...], validation: Validation | None) -> LeakWarning:
    first = next(each for each in findings if relied_on[0] in each.columns)
    text = f"The tree uses {listed(relied_on, most=4)}, which the audit flags. {first.message}"
    if validation and validation.without:
        scores = (score_text(validation.metric, each.score) for each in (validation, validation.without))
        text += " Held-out {}: {} with the flagged columns, {} without.".format(
            METRIC_NAMES[validation.metric], *scores
        )
    return LeakWarning(plain(f"{text} drop_leaks=True fits without them."))
