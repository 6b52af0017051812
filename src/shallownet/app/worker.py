"""Work in another process, so that the pages stay quick and outlive whatever happens to it."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from shallownet import progress
from shallownet.errors import ShallownetError, notices_to

_PAUSE_SECONDS = 0.1  # between reports of progress
_GIVEN_UP = "Given up. Your earlier work is still here."
_DIED = (
    "The process that was doing this ended unexpectedly, perhaps for lack of memory. "
    "Your earlier work is still here."
)


@dataclass(eq=False)
class WorkerCall:
    """One call, as the pages see it. Once `finished`, it has a `result` or a `problem`."""

    arguments: tuple[Any, ...] = ()
    text: str = "waiting for its turn"
    done: float = 0.0
    standings: Any = None
    notes: list[str] = field(default_factory=list)
    result: Any = None
    problem: str = ""
    stopping: bool = False
    abandoned: bool = False
    finished: bool = False
    future: Future[None] = field(default_factory=Future)

    async def wait(self) -> "WorkerCall":
        await asyncio.shield(asyncio.wrap_future(self.future))
        return self


class Worker:
    """A process that runs one task at a time, and is started again if it dies.

    A call is named as "module.function" within this package, so that only the process imports it.
    """

    def __init__(self) -> None:
        self._queue = ThreadPoolExecutor(1)
        self._process: Any = None
        self._pipe: Any = None
        self._closed = False

    def start(
        self,
        call: str,
        *arguments: Any,
        names: Mapping[str, str] | None = None,
        then: Callable[[WorkerCall], None] | None = None,
    ) -> WorkerCall:
        """Queue a call. `names` replace paths in its messages, and `then` sees its outcome."""
        task = WorkerCall(arguments)

        def work() -> None:
            try:
                self._follow(task, (call, arguments))
                for path, name in (names or {}).items():
                    task.problem = task.problem.replace(path, name)
                    task.notes = [note.replace(path, name) for note in task.notes]
                if then is not None:
                    then(task)
            except ShallownetError as error:
                task.problem = str(error)
            except Exception as error:  # such as a system that has no process to spare
                task.problem = _unexpected(error)
            finally:
                task.finished = True

        task.future = self._queue.submit(work)
        return task

    def close(self) -> None:
        self._closed = True
        if self._process is not None:
            self._process.kill()
        self._queue.shutdown(cancel_futures=True)
        if self._process is not None:  # perhaps one that was starting meanwhile
            self._process.kill()
            self._process.join()

    def _follow(self, task: WorkerCall, order: Any) -> None:
        if task.abandoned or self._closed:
            task.problem = _GIVEN_UP
            return
        task.text = "starting"
        if self._process is None or not self._process.is_alive():
            self._spawn()
        told = False
        try:
            self._pipe.send(order)
            while not (task.abandoned or self._closed):
                if task.stopping and not told:
                    self._pipe.send(None)
                    told = True
                if self._pipe.poll(_PAUSE_SECONDS):
                    changes = self._pipe.recv()
                    vars(task).update(changes)
                    if changes.keys() & {"result", "problem"}:
                        return
            task.problem = _GIVEN_UP
        except (EOFError, OSError):
            task.problem = _DIED
        self._process.kill()
        self._process.join()

    def _spawn(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        # In a daemon, joblib allows one core only. This process ends when the pipe closes.
        process = context.Process(target=_serve, args=[other_end], daemon=False)
        process.start()
        self._process = process
        other_end.close()


class _Reporter(progress.Watcher):
    """Sends changes to the Task's attributes."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe, self._lock = pipe, threading.Lock()
        self._due = self._done = 0.0
        self._notes: list[str] = []

    def send(self, **changes: Any) -> None:
        with self._lock:
            self._pipe.send(changes)

    def update(self, text: str, done: float) -> None:
        self._done = max(self._done, done)
        if (now := time.monotonic()) > self._due:
            self._due = now + _PAUSE_SECONDS
            self.send(text=text, done=self._done)

    def note(self, message: str) -> None:
        if message not in self._notes:
            self._notes.append(message)
            self.send(notes=self._notes)

    def standings(self, leaderboard: Any) -> None:
        self.send(standings=leaderboard)


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides when to end
    orders = SimpleQueue[tuple[_Reporter, str, tuple[Any, ...]]]()

    def listen() -> None:
        with suppress(EOFError, OSError):
            reporter = _Reporter(pipe)
            while True:
                if (order := pipe.recv()) is None:
                    reporter.cancel.set()
                else:
                    reporter = _Reporter(pipe)
                    orders.put((reporter, order[0], order[1]))
        os._exit(0)  # the server is gone

    threading.Thread(target=listen, daemon=True).start()
    while True:
        reporter, call, arguments = orders.get()
        module, function = call.split(".")
        try:
            with progress.watched(reporter), notices_to(reporter.note):
                run = getattr(import_module(f"shallownet.app.tasks.{module}"), function)
                reporter.send(result=run(*arguments))
        except ShallownetError as error:
            reporter.send(problem=str(error))
        except MemoryError:
            reporter.send(problem="There is not enough memory. Use fewer rows or columns.")
        except Exception as error:
            reporter.send(problem=_unexpected(error))


def _unexpected(error: Exception) -> str:
    traceback.print_exception(error)
    return f"This failed unexpectedly: {error!r}. The terminal shows more."
