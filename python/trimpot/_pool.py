"""Workers in processes of their own. They are forked, so the function and its data need not be picklable."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from ._connection import Error, log
from ._keeper import keeper
from ._optimize import Worker

_POLL_SECONDS = 0.2
_EXIT_SECONDS = 2.0
_MOST_DEATHS_PER_WORKER = 30  # in a row; by then enough trials have failed to end the experiment, unless none starts


def _portable(error: BaseException) -> BaseException:
    with contextlib.suppress(Exception):
        pickle.loads(pickle.dumps(error))
        return error
    return RuntimeError(f"{type(error).__name__}: {error}")


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def _interrupt_once(number: int, frame: object) -> None:
    """A terminal's Ctrl-C comes both directly and through the parent, and the second must not cut the clean-up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


class Pool:
    def __init__(self, make_worker: Callable[[], Worker]) -> None:
        self._make_worker = make_worker
        self._context = multiprocessing.get_context("fork")
        self._workers: dict[BaseProcess, Connection] = {}
        self._draining = self._context.RawValue("b", False)
        self._lifeline = os.pipe()

    def _live(self, outcome: Connection) -> None:
        """In the child. It sends the exception that ended it, or None."""
        os.close(self._lifeline[1])
        threading.Thread(target=_end_with_parent, args=(self._lifeline[0],), daemon=True).start()
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()  # or every worker would draw the same numbers
        try:
            signal.signal(signal.SIGINT, _interrupt_once)
            self._make_worker().work(lambda count: not self._draining.value)
            outcome.send(None)
        except BaseException as error:
            outcome.send((_portable(error), traceback.format_exc()))
        finally:
            keeper.close()

    def _start(self) -> None:
        reader, writer = self._context.Pipe(duplex=False)
        process = self._context.Process(target=self._live, args=(writer,))
        # A child hangs in OpenMP, as in LightGBM, if the thread that forked it has used OpenMP. A new one has not.
        starter = threading.Thread(target=process.start)
        starter.start()
        starter.join()
        writer.close()
        if not process.pid:
            raise Error("cannot start a worker process")
        self._workers[process] = reader

    def _reap(self, process: BaseProcess) -> BaseException | None:
        """Returns the worker's exception. Raises EOFError if it died without a word."""
        with self._workers.pop(process) as outcome:
            try:
                if not outcome.poll():
                    raise EOFError
                failure = outcome.recv()
            finally:
                process.join()
        if not failure:
            return None
        error: BaseException = failure[0]
        error.__cause__ = RuntimeError(f"in a worker process\n{failure[1]}")
        return error

    def _supervise(self, tick: Callable[[], int]) -> None:
        first_error, deaths, finished = None, 0, 0
        while self._workers:
            ready = wait(list(self._workers.values()), _POLL_SECONDS)
            for process in [each for each, pipe in self._workers.items() if pipe in ready or not each.is_alive()]:
                try:
                    error = self._reap(process)
                except EOFError:
                    deaths += 1
                    error = Error(f"a worker process died with exit code {process.exitcode}")
                    if deaths <= _MOST_DEATHS_PER_WORKER * (len(self._workers) + 1) and not self._draining.value:
                        log.warning("%s; another takes its place", error)
                        self._start()
                        continue
                if error and not isinstance(error, Exception):
                    raise error
                if error and not first_error:
                    first_error, self._draining.value = error, True
                    if self._workers:
                        log.warning("%s: %s; waiting for the other workers' trials", type(error).__name__, error)
            if (now_finished := tick()) != finished:
                deaths, finished = 0, now_finished
        if first_error:
            raise first_error

    def _stop(self) -> None:
        for process in self._workers:
            if process.pid and process.is_alive():
                os.kill(process.pid, signal.SIGINT)
        for process, outcome in self._workers.items():
            process.join(_EXIT_SECONDS)
            process.kill()  # it is deep in a library; its keeper gives the trial back
            process.join()
            outcome.close()

    def run(self, size: int, tick: Callable[[], int]) -> None:
        """Returns when all workers are done. `tick` is called meanwhile, and gives the count of finished trials."""
        try:
            for _ in range(size):
                self._start()
            self._supervise(tick)
        finally:
            try:
                self._stop()
            finally:
                for end in self._lifeline:
                    os.close(end)
