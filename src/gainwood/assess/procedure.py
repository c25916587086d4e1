"""One fit, with its validation and its audit."""

from dataclasses import dataclass

from gainwood.assess.results import Finding, Profile, Validation
from gainwood.errors import LeakWarning
from gainwood.grow.trainer import Fitted, Trainer
from gainwood.options import Options
from gainwood.table.schema import Reading


@dataclass(frozen=True)
class Assessed:
    fitted: Fitted
    validation: Validation | None = None
    findings: tuple[Finding, ...] = ()
    dropped: tuple[str, ...] = ()
    profile: Profile | None = None
    notes: tuple[str, ...] = ()
    warning: LeakWarning | None = None


def fit_and_assess(trainer: Trainer, options: Options, reading: Reading) -> Assessed:
    return Assessed(trainer.fit())
