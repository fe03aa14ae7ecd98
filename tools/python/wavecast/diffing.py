"""`diff`."""

from __future__ import annotations

import json
import os

from wavecast import _core
from wavecast._command import call
from wavecast._options import Path
from wavecast.errors import InputError
from wavecast.launch import Launch
from wavecast.results import Key, Report, Result, each, optional
from wavecast.running import predict


class Cause(Result):
    """One part of a change in time."""

    cause = Key(str)
    microseconds = Key(float)
    evidence = Key(str)


class Diff(Result):
    """What `diff` returns."""

    microseconds = Key(float)
    speedup = Key(float)
    tied = Key(bool)
    main_cause = Key(optional(str))
    causes = Key(each(Cause))

    def html(self) -> str:
        """The page that --html writes."""
        return _core.diff_page(json.dumps(self.json))

    def save_html(self, path: Path) -> None:
        """Writes `html()` as --html does."""
        _core.save_page(path, self.html())


def diff(a: Report | Launch | Path, b: Report | Launch | Path) -> Diff:
    """Puts the change in time down to causes and lines.

    Give two objects, each a `Report` or a `Launch`; or two names, each of a launch or a saved report.
    """
    a, b = (predict(side) if isinstance(side, Launch) else side for side in (a, b))
    if isinstance(a, Report) and isinstance(b, Report):
        document, text = _core.diff(json.dumps(a.json), json.dumps(b.json))
        return Diff(json.loads(document), text)
    if isinstance(a, Report) or isinstance(b, Report):
        raise InputError("give two reports or two names; predict() makes a report of a launch")
    return Diff(*call("diff", a, second_operand=os.fspath(b)))
