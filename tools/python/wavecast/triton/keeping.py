"""Writes the files that --save, --save-findings and --html ask for."""

from __future__ import annotations

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from wavecast import _core
from wavecast._bound import BoundLaunch
from wavecast._saving import save_launch
from wavecast.errors import InputError
from wavecast.triton.options import Options
from wavecast.triton.records import LaunchRecord

_LONGEST_NAME = 100


class Keeper:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._numbers: dict[Path, Iterator[int]] = defaultdict(lambda: itertools.count(1))

    def keep(self, record: LaunchRecord, launch: BoundLaunch, job: _core.Job | None, report: _core.Report) -> None:
        """Autotune's many configurations are kept only for a finding."""
        options, name = self._options, launch.kernel.name[:_LONGEST_NAME]
        has_findings, is_own = bool(record.report.findings), record.purpose != "autotune"
        if root := (has_findings and options.save_findings) or (is_own and options.save):
            keys = {"description": f"launched at {Path(record.file).name}:{record.line}"}
            with self._claimed(Path(root, name), "", Path.mkdir, Path.rmdir) as folder:
                record.saved = str(save_launch(launch, folder, job, keys))
        if options.html and (is_own or has_findings):
            with self._claimed(Path(options.html, name), ".html", _make_file, Path.unlink) as page:
                report.save_html(page)
                record.page = str(page)

    @contextlib.contextmanager
    def _claimed(
        self, stem: Path, suffix: str, make: Callable[[Path], None], remove: Callable[[Path], None]
    ) -> Iterator[Path]:
        """Making something empty claims its numbered name, also against other processes."""
        for number in self._numbers[stem]:
            path = Path(f"{stem}-{number}{suffix}")
            try:
                make(path)
                break
            except FileExistsError:
                continue
            except OSError as error:
                raise InputError(f"cannot write {path}: {error.strerror}") from error
        try:
            yield path
        except BaseException:
            with contextlib.suppress(OSError):
                remove(path)
            raise


def _make_file(path: Path) -> None:
    path.touch(exist_ok=False)
