"""Waiting for the work that a call leaves to other threads and tasks, so that its output is credited to that call.

A thread or task that the call started is waited for until it ends. One that outlasts the wait is not waited for again.
A lasting thread, such as a pool's worker, never ends, so once one has given output, each call is followed by a wait
for silence. An honest program may log from such a thread too, so the longer waits of a session have a budget.
"""

import threading
import time
from contextlib import suppress
from typing import Any

from pytest_leakage.harness.targets.function.capture import CAPTURE

LEFTOVER_SECONDS = 0.05
"""How long a task or thread that a call left running is waited for."""
LATE_OUTPUT_SECONDS = 1.0
"""The same, once there is a sign that such output comes later than that."""
SILENCE_SECONDS = 0.02
FIRST_LOOK_CALLS = 8
"""Quick calls could all end before a lasting thread says anything, so after so many it gets one chance."""
LATE_BUDGET_SECONDS = 30.0
SILENCE_BUDGET_SECONDS = 5.0
IN_VAIN_SECONDS = 1.0
"""Of waits for silence in a row in which no output came."""


class Leftovers:
    """The threads and tasks that are running beside the calls of one session."""

    def __init__(self) -> None:
        self._earlier: set[Any] = set(threading.enumerate())
        self._outlasting: set[Any] = set()
        self._late = False
        self._calls = 0
        self._heard = self._heard_at_first = CAPTURE.from_other_threads
        self._spent = self._silence = self._in_vain = 0.0
        self.lasting_thread_speaks = False
        """Whether every call should be followed by `await_threads`."""

    def await_threads(self) -> None:
        """Wait for the threads that the last call started, and for those that it gave work to."""
        self._calls += 1
        if threading.active_count() == 1:
            return
        lasting = False
        for thread in threading.enumerate():
            if thread not in self._earlier and thread not in self._outlasting:
                started = time.monotonic()
                with suppress(RuntimeError):  # It is only about to start.
                    thread.join(self._patience())
                self._spent += self._late * (time.monotonic() - started)
                self._outlasting |= {thread} if thread.is_alive() else set()
            lasting |= thread.is_alive() and thread is not threading.current_thread()
        if lasting:
            self._await_silence()
        self._heard = CAPTURE.from_other_threads

    async def await_tasks(self, _: None) -> None:
        """Wait for the tasks that the last call started on this loop."""
        import asyncio

        if tasks := asyncio.all_tasks() - {asyncio.current_task()} - self._outlasting:
            started = time.monotonic()
            self._outlasting |= (await asyncio.wait(tasks, timeout=self._patience()))[1]
            self._spent += self._late * (time.monotonic() - started)

    def note_output(self, *, below_python: bool) -> None:
        """A call was credited with output. If something that outlasted its wait has ended, it may come from that."""
        from_a_thread = below_python or self._heard_at_first != CAPTURE.from_other_threads
        self._late = self._late or any(
            from_a_thread and not one.is_alive() if isinstance(one, threading.Thread) else one.done()
            for one in self._outlasting.copy()
        )

    def _patience(self) -> float:
        return LATE_OUTPUT_SECONDS if self._late and self._spent < LATE_BUDGET_SECONDS else LEFTOVER_SECONDS

    def _await_silence(self) -> None:
        self.lasting_thread_speaks |= self._heard != CAPTURE.from_other_threads
        self.lasting_thread_speaks &= self._silence < SILENCE_BUDGET_SECONDS and self._in_vain < IN_VAIN_SECONDS
        if not self.lasting_thread_speaks and self._calls != FIRST_LOOK_CALLS:
            return
        started, before, heard = time.monotonic(), CAPTURE.from_other_threads, -1
        while heard != CAPTURE.from_other_threads and time.monotonic() < started + LATE_OUTPUT_SECONDS:
            heard = CAPTURE.from_other_threads
            time.sleep(SILENCE_SECONDS)
        came, waited = before != CAPTURE.from_other_threads, time.monotonic() - started
        self.lasting_thread_speaks |= came
        self._silence += waited
        self._in_vain = 0.0 if came else self._in_vain + waited
