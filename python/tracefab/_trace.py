"""Reads and checks a trace."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._program import TracefabError, run

# The program's exit status for a trace with a gap, or one that breaks an expectation.
FAILED = 3


@dataclass(frozen=True)
class TracedEvent:
    """One event. `event["addr"]` is the value of its field, or of a field of its context."""

    name: str
    cycle: int
    time_ns: int
    fields: dict[str, Any]
    labels: dict[str, Any]
    context: dict[str, Any]

    def __getitem__(self, field: str) -> Any:
        return self.fields[field] if field in self.fields else self.context[field]


@dataclass(frozen=True)
class Trace:
    """The trace in `folder`."""

    folder: str | Path

    def events(self, *names: str, where: str | None = None, allow_gaps: bool = False) -> list[TracedEvent]:
        """The events with these `names`, or else all of the design's, that meet the condition `where`, in order.

        A trace that lacks events raises `TracefabError`, unless `allow_gaps` is set.
        """
        if not allow_gaps and (report := self._report([])):
            raise TracefabError(f"events may be missing; pass allow_gaps=True to read the others\n{report}")
        selection = [f"--event={name}" for name in names] + ([f"--where={where}"] if where else [])
        text = run("decode", "--format=jsonl", *selection, "--", self.folder, statuses=(0, FAILED)).stdout
        events = map(traced_event, text.split("\n")[:-1])
        return [event for event in events if event.name in names or ":" not in event.name]

    def check(
        self,
        *,
        count: str | Iterable[str] = (),
        forbid: str | Iterable[str] = (),
        max_span: Mapping[str, str | int] | None = None,
        allow_gaps: bool = False,
    ) -> None:
        """Asserts what `tracefab check` does with these options. A limit in `max_span` is a time, or a number of cycles."""
        options = [f"--count={each}" for each in listed(count)] + [f"--forbid={each}" for each in listed(forbid)]
        for span, limit in (max_span or {}).items():
            options.append(f"--max-span={span}={limit}{'cycles' if isinstance(limit, int) else ''}")
        if report := self._report(options + ["--allow-gaps"] * allow_gaps):
            raise AssertionError(report)

    def _report(self, options: list[str]) -> str | None:
        """What `check` has against the trace."""
        result = run("check", *options, "--", self.folder, statuses=(0, FAILED))
        return f"{self.folder}:\n{result.stdout}{result.stderr}" if result.returncode == FAILED else None


def listed(one_or_more: str | Iterable[str]) -> Iterable[str]:
    return [one_or_more] if isinstance(one_or_more, str) else one_or_more


def traced_event(line: str) -> TracedEvent:
    row = json.loads(line)
    tables = (row.get(key, {}) for key in ("fields", "labels", "context"))
    return TracedEvent(row["event"], row.get("cycle"), row.get("time_ns"), *tables)
