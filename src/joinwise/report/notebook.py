"""`joinwise.tune`, with results that a notebook shows as the report."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from joinwise.api import tuning
from joinwise.core.outcome import Outcome
from joinwise.report.cases import Case
from joinwise.report.page import render

_Arguments = ParamSpec("_Arguments")


class Outcomes(list[Outcome]):
    def _repr_html_(self) -> str:
        return render("body.html", [Case(outcome, outcome.verdict) for outcome in self])


def _displayed(verb: Callable[_Arguments, list[Outcome]]) -> Callable[_Arguments, Outcomes]:
    @wraps(verb)
    def run(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Outcomes:
        return Outcomes(verb(*arguments, **options))

    return run


tune = _displayed(tuning.tune)
