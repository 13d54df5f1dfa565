"""Runs each part in a process of its own, several at once, with a progress bar for each."""

import multiprocessing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ..terminal import messages, note

_parent: Connection | None = None


class _Stage(NamedTuple):
    description: str
    total: float | None
    completed: float = 0


@contextmanager
def stage(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Tell the parent process what this part is doing. Yields a function that advances its bar."""
    current = _Stage(description, total)

    def advance(amount: float) -> None:
        nonlocal current
        current = current._replace(completed=current.completed + amount)
        if _parent:
            _parent.send(current)

    advance(0)
    yield advance


def _work(job: Callable[[], Any], parent: Connection, inherited: Connection) -> None:
    global _parent
    inherited.close()  # so that a part stops at its next report if the parent has been killed
    _parent = parent
    with suppress(KeyboardInterrupt, BrokenPipeError):
        parent.send(job())


def run_each(jobs: Mapping[str, Callable[[], Any]], at_once: int) -> Iterator[tuple[str, Any]]:
    """Each job's name and result as it ends, or None if it crashed. They start in order."""
    context, waiting, running = multiprocessing.get_context("fork"), list(jobs), {}
    label, terminal = TextColumn("{task.description}", markup=False), messages.is_terminal
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    # A thread to refresh the bars would make forking unsafe.
    with Progress(
        *columns, console=messages, transient=True, auto_refresh=False, disable=not terminal
    ) as bars:
        try:
            while waiting or running:
                while waiting and len(running) < at_once:
                    name, (reader, writer) = waiting.pop(0), context.Pipe(duplex=False)
                    (process := context.Process(target=_work, args=(jobs[name], writer, reader))).start()
                    writer.close()
                    running[reader] = name, process, bars.add_task(name, total=None), set()
                for reader in wait(list(running), timeout=1):
                    name, process, bar, announced = running[reader]
                    if isinstance(message := _receive(reader), _Stage):
                        text = f"{name}: {message.description}"
                        bars.update(bar, description=text, total=message.total, completed=message.completed)
                        if not terminal and text not in announced:
                            note(f"{text}...")
                        announced.add(text)
                    else:
                        process.join()
                        bars.remove_task(running.pop(reader)[2])
                        yield name, message
                bars.refresh()
        finally:
            for _, process, *_ in running.values():
                process.terminate()


def _receive(reader: Any) -> Any:
    with suppress(EOFError):
        return reader.recv()
