"""The sample in a file that a check saved."""

import os
from dataclasses import replace
from pathlib import Path

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.sample import Origin, Sample
from pytest_leakage.harness.guards.base import clock_excuse, replay_excuse
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import SIDE_CHANNELS, Ignore, View
from pytest_leakage.harness.targets.run import FILES, PRINTED, RETURNED
from pytest_leakage.harness.traces.format import EndLine, Header
from pytest_leakage.harness.traces.reader import TraceReader


def saved_header(path: str | os.PathLike[str]) -> Header:
    """The first line of a saved file."""
    with Path(path).open("rb") as file:
        return TraceReader(file).header


def saved_sample(
    path: str | os.PathLike[str],
    observe: Observe,
    ignore: Ignore,
    seed: int,
    criteria: Criteria,
    *,
    show_outputs: bool,
    in_pairs: bool = False,
) -> Sample:
    """Read a saved file whole. Without `observe` or `ignore`, those of the check that saved it hold.

    `in_pairs` says that the caller can judge the runs of a check of differential privacy.
    """
    with Path(path).open("rb") as file:
        reader = TraceReader(file)
        header, recorder = reader.header, None
        if header.dp and not in_pairs:
            raise LeakageError(
                f"{path} holds the runs of a check of differential privacy, which chose its inputs as it went. "
                "Analyse them with analyze_dp."
            )
        pairs = header.dp.pairs if header.dp else []
        view = _view(path, header, observe, ignore)
        with reader.redactor.in_errors():
            for stretch in reader.stretches():
                if recorder is None:
                    public = stretch.public is not None
                    recorder = Recorder(
                        view, len(header.secrets), public=public, warm_up=header.warm_up, pairs=len(pairs)
                    )
                recorder.add(*stretch)
    end = reader.end
    if end and end.error:
        raise LeakageError(f"the check that saved {path} ended in an error: {end.error}")
    if recorder is None or not recorder.runs:
        raise LeakageError(f"{path} was cut short before its first complete round. Save the runs again.")
    reader.redactor.withholds = header.labelled and not show_outputs
    origin = Origin(header.subject, header.secrets, header.parts, reader.redactor, seed)
    if end:
        reader.redactor.word_lengths.update(end.word_lengths)
        sample = _with_earlier_watches(recorder.sample(origin, end.guards), header, end, criteria)
        sample = sample.adding(unseen=end.unseen, obstacles=_untried_on_the_clock(header, end, view, sample))
    else:
        deterministic = recorder.untimed().is_deterministic(len(header.secrets))
        size = 2 if pairs else len(header.secrets)
        excuses = replay_excuse(header.traits, deterministic=deterministic), clock_excuse(deterministic=deterministic)
        sample = recorder.sample(origin, filter(None, excuses)).adding(
            notes=[f"The file was cut short; its {recorder.runs // size:,} complete rounds were used."]
        )
    return _without_what_was_not_kept(sample, header, whole=end is not None).adding(assumptions=header.assumptions)


def _view(path: str | os.PathLike[str], header: Header, observe: Observe, ignore: Ignore) -> View:
    if observe is None and header.observe is None:
        raise LeakageError(
            f"the check that saved {path} had an observer of its own, which the file cannot hold. Give it again "
            "with observe= or --leakage-observe; any other observer may miss what that one saw."
        )
    observe = header.observe or None if observe is None else observe
    view = View(observe, header.traits, header.ignore if ignore is None else ignore)
    if view.time and not header.timed:
        raise LeakageError(f"{path} holds no times, as its check did not observe time. Save the runs again with it.")
    printed = view.observed_channels() & {*PRINTED.values()}
    if header.version > 1 and RETURNED in header.traits.channels and not printed <= set(header.kept):
        raise LeakageError(
            f"{path} does not hold what the function printed, which this observer would see. Leave out observe=, "
            "or save the runs again with it."
        )
    return view


def _untried_on_the_clock(header: Header, end: EndLine, view: View, sample: Sample) -> list[str]:
    """The clock guard saw the runs as the check's own observer did, and another may see more of them."""
    wider = header.observe and view.spelled != header.observe
    if wider and not end.steady and sample.untimed.is_deterministic(len(header.secrets)):
        return [
            "The program's output changed while the clock guard waited, in a way that the check that saved the runs "
            "did not observe. Save them again with this observer."
        ]
    return []


def _with_earlier_watches(sample: Sample, header: Header, end: EndLine, criteria: Criteria) -> Sample:
    """The runs that probed for files are not saved, as other programs' files may be among those that they found."""
    watches = [watch for watch in end.watches if watch.name in sample.coverage.watched]
    if (header.metric, header.repeats) == (
        criteria.metric.name,
        criteria.repeats,
    ) and header.confidence >= criteria.confidence:
        return replace(sample, watched_apart=tuple(watches))
    obstacles = [
        f"The check that saved the runs found a leak in the {watch.name} written, which cannot be measured again "
        f'under other criteria. Run it again, or pass ignore="{watch.name}".'
        for watch in watches
        if watch.lower or watch.high_estimate
    ]
    unproven = tuple(msgspec.structs.replace(watch, lower=0.0) for watch in watches)
    return replace(sample, watched_apart=unproven).adding(obstacles=obstacles)


def _without_what_was_not_kept(sample: Sample, header: Header, *, whole: bool) -> Sample:
    """What the check that saved the runs did not look at is not watched now either, and the result must say so."""
    lost = [name for name, channels in SIDE_CHANNELS.items() if channels[0] not in header.kept]
    return sample.not_watching(lost if whole else [*lost, FILES])
