"""Results with every part filled in, for tests of the reports. The figures are made up."""

from msgspec.structs import replace

from pytest_leakage.reports.results import conformance, constant_time, crossing, dp, graph, leakage, sweep
from pytest_leakage.reports.results.base import CheckResult, Verdict
from pytest_leakage.reports.results.contrast import Contrast, Excerpt
from pytest_leakage.reports.results.instruction_trace import CodePlace, TraceDifference, TraceFindings


def leak(text="x", **changes):
    """Every piece of text in it is `text`, or starts with it."""
    other = f"{text}2"
    result = leakage.LeakageResult(
        id=text,
        verdict=Verdict.FAIL,
        reason=text,
        bound=0.1,
        seed=0,
        rerun=text,
        lower=0.25,
        estimate=0.3,
        upper=0.5,
        runs=4000,
        more_runs=9000,
        bound_source=text,
        subject=leakage.Subject("command", text, {text: "ab" * 32}),
        secrets=(text, other),
        distinct_outputs=2,
        observed=(text,),
        not_observed=(text,),
        notes=(text,),
        assumptions=(text,),
        guards=(leakage.Guard(text, True, text),),
        history=(leakage.Look(40, 0, 1), leakage.Look(400, 0.05, 0.7), leakage.Look(4000, 0.25, 0.5)),
        bayes_risk=leakage.Interval(0.25, 0.3, 0.5),
        guess=leakage.Guess(0.8, 0.5, 2000),
        telling=(leakage.TellingOutput(text, other, 0.8, 0.2),),
        exposed=(leakage.ExposedSecret(text, 0.3),),
        heat_map=leakage.HeatMap([text, other], [text, other], [[0.2, 0.8], [0.999, 0.001]], text),
        fields=(leakage.FieldLeak(text, 0.3, True), leakage.FieldLeak(other, 0, False, True)),
        joint=leakage.JointLeak([text, other], 0.3, 0.1),
        variables=(
            leakage.Variable(text, True, [], {}),
            *(leakage.Variable(f"{text}{n}", False, [text], {}) for n in (2, 3)),
        ),
        timing=leakage.Timing(1e-3, 2e-5, [0.001, 0.002, 0.003], {text: [3, 1]}, {text: 0.0015}),
        gap=leakage.Gap(text, "seconds", text, other, 0.4, 2e-5, 1e-5, 1.5e-5, 800),
        contrasts=(Contrast(text, (Excerpt(text, text, text, text), Excerpt(other, text, other, text))),),
        watches=(leakage.Watched(text, 4000, varies=True),),
        searched=300,
        traces=text,
    )
    return replace(result, **changes)


def release(text="x", trials=(0.4,), **changes):
    result = graph.GraphResult(
        id=f"{text} graph",
        verdict=Verdict.FAIL,
        reason=text,
        bound=0.05,
        reidentified=max(trials),
        nodes=1000,
        edges=5000,
        common=1000,
        chance=0.001,
        attack=text,
        attacker="blind",
        attackers=(
            graph.AttackerScore(name="blind", description=text, reidentified=max(trials), scored=1000, trials=trials),
        ),
        giveaways=(graph.Giveaway(name="ids", description=text, fix=text, people=70, share=0.07),),
        by_degree=(graph.DegreeRisk(low=2, high=3, nodes=1000, risk=0.4),),
        most_exposed=(graph.ExposedNode(node=text, degree=3, risk=1, cause=text),),
        unique=graph.Uniqueness(degree=11, neighbour_degrees=222, two_hops=333),
        twin_cap=0.9,
        inputs=(_graph_input(text),),
        assumed=(text,),
        not_used=(text,),
        group=text,
        groups=(graph.GroupScore(name=text, people=1000, reidentified=max(trials)),) * 2,
        interval=(min(trials), max(trials)),
        exposed=12,
        columns=_columns(text),
        learned=(text,),
        edges_kept=0.8,
        files=(graph.InputFile(role="truth", source=text, sha256="ef" * 32),),
    )
    return replace(result, **changes)


def timed(text="x"):
    parts, place = leak(text), CodePlace(library=text, offset=16, function=text, file=text, line=3, source=((3, text),))
    found = TraceDifference(kind="branch", secrets=(text, text), instruction=text, places=(place, place), after=text)
    said = {"verdict": Verdict.INCONCLUSIVE, "reason": text, "runs": 4000, "notes": (text,), "assumptions": (text,)}
    return constant_time.ConstantTimeResult(
        id=f"{text} time",
        bound=1e-7,
        shift_limit=3e-5,
        shifts=(constant_time.ShiftLimit(0.5, 2e-5, 3e-5),),
        instructions=TraceFindings(confidence=0.99, edge_values=3, difference=found, varying=place, **said),
        **{name: getattr(parts, name) for name in ("subject", "secrets", "gap", "timing", "guards", "traces")},
        **said,
    )


def mechanism(text="x"):
    parts = leak(text)
    return dp.DpResult(
        id=f"{text} dp",
        verdict=Verdict.FAIL,
        reason=text,
        bound=0.5,
        epsilon=0.5,
        delta=1e-6,
        tolerance=0.01,
        epsilon_lower=0.55,
        delta_upper=0.00176,
        witness=dp.DpWitness((text, text), text, text, (11000, 3800), 16200, (0.679, 0.235)),
        runs=324_000,
        pairs=(dp.PairFindings((text, text), 324_000, 0.00176),),
        proved=(dp.DpPoint(0, 0.9), dp.DpPoint(1, 0.5)),
        refuted=(dp.DpPoint(0.55, 1e-6),),
        **{name: getattr(parts, name) for name in ("subject", "observed", "watches", "guards", "notes", "searched")},
    )


def one_of_each(text="x"):
    point = sweep.SweepPoint(
        method=text, options={}, label=text, reidentified=0.02, passed=True, utility=0.6, measures={text: 0.6}
    )
    common = {"verdict": Verdict.PASS, "reason": text, "bound": 0.05}
    probes = (crossing.TriedValue(0.6, Verdict.PASS, 0, 0.04, 9), crossing.TriedValue(0.7, Verdict.FAIL, 0.06, 0.1, 9))
    return (
        sweep.SweepResult(
            id=f"{text} sweep",
            points=(replace(point, reidentified=0.5, passed=False, utility=0.9), point),
            mildest=point,
            nodes=1000,
            edges=5000,
            attack=text,
            inputs=(_graph_input(text),),
            assumed=(text,),
            columns=_columns(text),
            written=(graph.InputFile(role="release", source=text, sha256="ef" * 32),),
            **common,
        ),
        conformance.ConformanceResult(
            id=f"{text} conformance",
            model=text,
            confidence=0.99,
            secrets=2,
            runs=900,
            p_value=0.4,
            distance_limit=0.04,
            differences=(conformance.Difference(text, text, 0.52, 0.5),),
            **common,
        ),
        crossing.CrossingResult(
            id=f"{text} crossing",
            quantity="capacity",
            safe=0.6,
            unsafe=0.7,
            confidence=0.99,
            runs=18,
            probes=probes,
            **common,
        ),
        CheckResult(id=f"{text} error", kind="leakage", verdict=Verdict.ERROR, reason=text, bound=None),
        leak(text),
        release(text),
        timed(text),
        mechanism(text),
    )


def _columns(text):
    return (
        graph.ColumnRisk(name=text, of="edges", state="linked", source=text, bits=9.5),
        graph.ColumnRisk(name=text, of="nodes", state="ignored"),
    )


def _graph_input(text):
    counts = {"nodes": 1000, "edges": 5000, "loops": 0, "repeats": 0}
    return graph.GraphInput(role="published", source=text, sha256="cd" * 32, directed=False, notes=(text,), **counts)
