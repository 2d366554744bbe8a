"""Calls one model or policy on every item. A call that fails costs only its own answer."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from cams_core.streams.models.callers import Caller
from cams_core.streams.models.checkpoint import Checkpoint, item_hashes
from cams_core.streams.models.inputs import Inputs


@dataclass
class Tally:
    title: str  # such as "model 'gpt'"
    items: int
    done: int = 0
    resumed: int = 0  # of those done, by an earlier run
    failed: int = 0  # of those done
    first_failure: str = ""


@dataclass(frozen=True)
class CallOptions:
    batch_size: int | None = None
    workers: int = 1
    checkpoint: Checkpoint | None = None
    watch: Callable[[Tally], object] = field(default=lambda tally: None)


class Calls:
    def __init__(
        self,
        title: str,
        caller: Caller,
        inputs: Inputs,
        read: Callable[[Any], Any],
        call_options: CallOptions,
    ) -> None:
        """`read` turns an output into an answer that JSON can hold, or raises."""
        self.tally = Tally(title, len(inputs))
        self.answers: list[Any] = [None] * len(inputs)
        self._caller, self._inputs, self._read, self._call_options = (
            caller,
            inputs,
            read,
            call_options,
        )
        self._hashes = item_hashes(inputs.frame) if call_options.checkpoint else []
        self._lock = threading.Lock()

    def run(self) -> None:
        rows, call_options = self._unanswered(), self._call_options
        size = self._caller.batch_size
        if size > 1 and call_options.batch_size:
            size = call_options.batch_size
        batches = (rows[start : start + size] for start in range(0, len(rows), size))
        call_options.watch(self.tally)
        if call_options.workers == 1:
            for batch in batches:
                self._call(batch)
        else:
            self._in_threads(batches)

    def _unanswered(self) -> list[int]:
        checkpoint, rows = self._call_options.checkpoint, range(len(self.answers))
        if checkpoint is None:
            return list(rows)
        kept = checkpoint.answers(self.tally.title)
        self.answers = [kept.get(item) for item in self._hashes]
        left = [row for row in rows if self._hashes[row] not in kept]
        self.tally.done = self.tally.resumed = len(rows) - len(left)
        return left

    def _in_threads(self, batches: Iterator[list[int]]) -> None:
        """After an interruption the calls under way are finished and kept, and no more begun."""
        stopped = threading.Event()

        def work() -> None:
            while not stopped.is_set():
                with self._lock:
                    batch = next(batches, None)
                if batch is None:
                    return
                self._call(batch)

        with ThreadPoolExecutor(self._call_options.workers) as pool:
            try:
                workers = [pool.submit(work) for _ in range(self._call_options.workers)]
                for ended in wait(workers, return_when=FIRST_EXCEPTION).done:
                    ended.result()
            finally:
                stopped.set()

    def _call(self, rows: list[int]) -> None:
        answers: dict[int, Any] = {}
        failures: dict[int, Exception] = {}
        try:
            outputs = _as_list(self._caller.call(rows), len(rows))
        except Exception as error:
            if len(rows) > 1:  # halves find the item at fault in few calls
                self._call(rows[: len(rows) // 2])
                self._call(rows[len(rows) // 2 :])
                return
            failures[rows[0]] = error
        else:
            for row, output in zip(rows, outputs, strict=True):
                try:
                    answers[row] = self._read(output)
                except ValueError as error:
                    failures[row] = error
        self._record(answers, failures)

    def _record(self, answers: dict[int, Any], failures: dict[int, Exception]) -> None:
        tally, checkpoint = self.tally, self._call_options.checkpoint
        with self._lock:
            if checkpoint:
                checkpoint.keep(tally.title, ((self._hashes[r], a) for r, a in answers.items()))
            for row, answer in answers.items():
                self.answers[row] = answer
            if failures and not tally.failed:
                row, error = next(iter(failures.items()))
                cause = " ".join(str(error).split())[:300]
                tally.first_failure = (
                    f"item {self._inputs.id(row)!r}, {type(error).__name__}: {cause}"
                )
            tally.done += len(answers) + len(failures)
            tally.failed += len(failures)
            self._call_options.watch(tally)


def _as_list(outputs: Any, count: int) -> list[Any]:
    if isinstance(outputs, str | Mapping) or hasattr(outputs, "columns"):
        if not hasattr(outputs, "to_dict"):
            raise ValueError("it must return a list, with an output for each item that it is given")
        outputs = outputs.to_dict("records")
    outputs = list(outputs)
    if len(outputs) != count:
        raise ValueError(f"it returned {len(outputs)} outputs for {count} item(s)")
    return outputs
