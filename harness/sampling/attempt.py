"""What every kind of live check does around its own loop: open the target, probe it, and give the sample."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import msgspec

from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.sample import Origin, Sample
from pytest_leakage.harness.guards.kept_secrets import kept_secrets_guards
from pytest_leakage.harness.guards.secret_texts import SecretTexts
from pytest_leakage.harness.guards.written_once import written_once_guards
from pytest_leakage.harness.observers.clock import clock_among
from pytest_leakage.harness.sampling import sources
from pytest_leakage.harness.sampling.apart import Comparison, WatchApart
from pytest_leakage.harness.sampling.file_probe import FileFindings, FileProbe, WrittenFiles, written_once
from pytest_leakage.harness.sampling.muted_logs import guard_muted_logs
from pytest_leakage.harness.sampling.pairs import PairSchedule
from pytest_leakage.harness.sampling.probes import LONGEST_PROBE_SECONDS, ProbeFindings, Probes
from pytest_leakage.harness.sampling.rehearsal import Rehearsal
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.trial import Show, Trial
from pytest_leakage.harness.targets.base import CodeSigns, Mode
from pytest_leakage.harness.targets.folders import writes_so_far
from pytest_leakage.harness.targets.function.call_tracer import CallTracer
from pytest_leakage.harness.targets.run import FILES
from pytest_leakage.harness.traces.format import SavedClaim
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.leakage import Guard, Stop

WARM_UP_RUNS = 16
MOST_SOUGHT = 256
WORTH_A_SEARCH_SECONDS = 0.5
"""After runs that took so long, folders are searched for files even if the target shows no sign of writing any."""
SENT = "what it sends through sockets"

L = TypeVar("L")


class SamplingOutcome(NamedTuple):
    """How the runs that count went."""

    stop: Stop
    may_pass: bool
    """Whether the guards and watches that need runs of their own could matter."""
    run_seconds: float
    seconds_seen: set[int]
    seconds_left: float


class Attempt(ABC, Generic[L]):
    """One go at a trial. A subclass brings the loop that takes the runs, and `L` is the kind of its limits."""

    _limits: L

    def __init__(
        self, trial: Trial, rehearsal: Rehearsal, mode: Mode, share: float, show: Show, pairs: int = 0
    ) -> None:
        self._trial, self._rehearsal, self._mode, self._show = trial, rehearsal, mode, show
        secrets, count = trial.secrets, len(trial.secrets.values)
        self._criteria = replace(trial.criteria, share=share)
        timed = mode.timed or clock_among(trial.view.observers) is not None
        self._schedule = Schedule(trial.target, secrets, trial.public, trial.seed, alike=timed)
        self._rounds: Schedule | PairSchedule = self._schedule
        self._saved_claim: SavedClaim | None = None
        self._warm_up = (WARM_UP_RUNS if pairs else math.ceil(WARM_UP_RUNS / count) * count) if mode.timed else 0
        self._observer_calls = CallTracer()
        view = trial.view.calling_through(self._observer_calls.call)
        self._recorder = Recorder(
            view, count, public=self._schedule.has_public, warm_up=self._warm_up, expect=trial.expect, pairs=pairs
        )
        self._origin = Origin(trial.target.subject(), secrets.labels, secrets.parts(), secrets.redactor, trial.seed)
        self._assumptions = list(rehearsal.assumptions)
        if secrets.drawn:
            self._assumptions.append("Secrets were drawn within classes; the verdict speaks of the class alone.")
        if mode.workers > 1 or trial.executor is not None:
            self._assumptions.append("Runs were made side by side, and share no file or port.")

    @abstractmethod
    def _take_runs(self, source: sources.Source, writer: TraceWriter | None) -> SamplingOutcome:
        """Take the runs that count."""

    @abstractmethod
    def _watch_files(self, probe: Callable[[Comparison], FileFindings]) -> FileFindings:
        """Give `probe` the comparisons, and make one of its findings."""

    def _comparisons(self) -> Iterator[Comparison]:
        """What a watch that has runs of its own must compare."""
        yield Comparison(self._schedule, self._criteria, self._recorder.runs)

    def _own_guards(self, probes: Probes) -> list[Guard]:
        """The findings of the guards that only this kind of check has."""
        return []

    def run(self) -> tuple[Sample, L]:
        """Open the target, take the runs, and probe it if they might pass."""
        trial, recorder, limits = self._trial, self._recorder, self._limits
        with ExitStack() as stack:
            most_runs = trial.budget.runs + self._warm_up
            source = stack.enter_context(
                sources.opened(
                    trial.target,
                    self._mode,
                    self._rounds,
                    most_runs,
                    trial.executor,
                    trial.budget.seconds,
                    trial.baseline,
                )
            )
            header = self._origin, trial.view, self._criteria, self._warm_up, self._assumptions, self._saved_claim
            writer = stack.enter_context(TraceWriter(trial.save_to, *header)) if trial.save_to else None
            taken = self._take_runs(source, writer)
            source.finish()
            found, files = ProbeFindings([], steady=True), FileFindings()
            # Saved runs may later be held to a bound that they pass.
            if probed := taken.may_pass or writer is not None:
                probes = Probes(trial.target, self._mode, self._schedule, source.repeat, taken.run_seconds)
                signs = probes.code_signs()
                signs = signs._replace(clock=max(signs.clock, self._observer_calls.sign_of_the_clock()))
                files, on_unseen = self._probe_unseen(signs, taken.seconds_left)
                found = probes.guards(
                    recorder,
                    self._criteria,
                    signs,
                    seconds=trial.budget.seconds,
                    seconds_seen=taken.seconds_seen,
                    saving=writer is not None,
                    show=self._show,
                )
                found.guards.extend([*self._rehearsal.guards(recorder), *on_unseen, *self._own_guards(probes)])
            sample = replace(
                recorder.sample(self._origin, found.guards),
                stop=taken.stop,
                watched_apart=(files.findings,) if files.findings else (),
            )
            notes = [*source.notes, *self._rehearsal.notes]
            sample = sample.adding(notes=notes, assumptions=self._assumptions, unseen=files.unseen)
            if not probed:
                sample = sample.not_watching([FILES])
            if writer:
                writer.end(sample, files.unseen, steady=found.steady)
        trial.secrets.redactor.withholds = not trial.show_outputs and trial.secrets.redactor.has_secrets
        return sample, limits

    def _probe_unseen(self, signs: CodeSigns, seconds_left: float) -> tuple[FileFindings, list[Guard]]:
        """Look for the files and logs that the runs' own watches cannot see. A file's name may hold a secret."""
        trial, deadline = self._trial, time.monotonic() + min(seconds_left, LONGEST_PROBE_SECONDS)
        secrets = SecretTexts(trial.secrets.examples())
        files, guards = self._probe_files(signs, secrets, deadline)
        muted, unseen = guard_muted_logs(signs.muted_loggers, trial, self._mode, self._comparisons(), deadline)
        guards += [*kept_secrets_guards(self._recorder.watched(), secrets), *muted]
        hidden = [msgspec.structs.replace(one, detail=trial.secrets.redactor.hide_text(one.detail)) for one in guards]
        return files._replace(unseen=(*files.unseen, *unseen, *[SENT] * signs.sends)), hidden

    def _probe_files(self, signs: CodeSigns, secrets: SecretTexts, deadline: float) -> tuple[FileFindings, list[Guard]]:
        trial, baseline = self._trial, self._trial.baseline
        if baseline is None:
            return FileFindings(), []
        wrote = baseline.writes is None or baseline.writes != writes_so_far()
        flush = signs.writes_files or time.time_ns() - baseline.nanoseconds > WORTH_A_SEARCH_SECONDS * 1e9
        if not (flush or wrote or trial.target.paths_written()):
            return FileFindings(), []
        self._show(1, "watching files")
        own = [TraceWriter.draft_of(trial.save_to)] if trial.save_to else []
        searches: list[WrittenFiles] = []
        sought = secrets.forms[:MOST_SOUGHT]

        def probe(comparison: Comparison) -> FileFindings:
            files = WrittenFiles(
                trial.target, baseline, own, flush=flush, may_be_silent=not signs.writes_files, sought=sought
            )
            searches.append(files)
            watch = WatchApart(FILES, trial.view, comparison, deadline)
            return FileProbe(trial.target, self._mode, watch, files, secrets).run()

        probed = self._watch_files(probe)
        once = written_once_guards(written_once(searches, baseline), secrets, baseline.first_ends_ns)
        return probed, [*once, *probed.guards]
