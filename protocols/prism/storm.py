"""Parsing a PRISM model and exploring its states, with stormpy."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.capacity import ROW_SUM_TOLERANCE
from pytest_leakage.protocols.prism.chain import StateSpace
from pytest_leakage.tables.text import read_text

try:
    import stormpy
except ImportError as missing:
    raise LeakageError(
        "reading a PRISM model needs stormpy, which is optional because it is large and under the GPL. "
        "Install it with: pip install 'pytest-leakage[prism]'"
    ) from missing

MAX_STATES = 3_000_000


class Model:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._source = os.fspath(path), read_text(path).text
        program = self._parse()
        if program.model_type.name not in ("DTMC", "MDP"):
            raise LeakageError(f"{self.path} must be a dtmc or an mdp, not a {program.model_type.name.lower()}.")
        self.unset_constants = {constant.name: constant.type for constant in program.get_undefined_constants()}
        self.variables = {found.name for found in program.variables if not program.has_constant(found.name)}

    def explore(self, constants: Mapping[str, Any], names: Sequence[str]) -> StateSpace:
        """Build every reachable state, with its value of each variable, label or condition in `names`."""
        definitions = self._definitions(constants)
        with self._storm_errors():
            # Building changes a parsed program so that it cannot be built again.
            program, _ = stormpy.instantiate_constants(self._parse(), definitions)
            conditions = {name: _condition(program, name) for name in names if name not in self.variables}
            built = self._build(program, list(conditions.values()))
            values = [
                stormpy.model_checking(built, conditions[name]).get_truth_values_vector()
                if name in conditions
                else built.state_valuations.get_values_states(program.expression_manager.get_variable(name))
                for name in names
            ]
        return _as_arrays(built, values)

    def _parse(self) -> Any:
        # Storm parses only files, and only in UTF-8.
        with self._storm_errors(), TemporaryDirectory() as folder:
            copy = Path(folder, "model.pm")
            copy.write_bytes(self._source.encode())
            # Simplifying would turn a variable that never changes, such as the secret, into a constant.
            return stormpy.parse_prism_program(copy, prism_compatibility=True, simplify=False)

    def _definitions(self, constants: Mapping[str, Any]) -> dict[str, Any]:
        if unset := [name for name in self.unset_constants if name not in constants]:
            raise LeakageError(f"{self.path} leaves {', '.join(unset)} unset. Give each a value in constants=.")
        if unknown := [name for name in constants if name not in self.unset_constants]:
            raise LeakageError(
                f"constants= names {', '.join(unknown)}, but those that {self.path} leaves unset are: "
                f"{', '.join(self.unset_constants) or 'none'}."
            )
        plain = {name: np.asarray(value).tolist() for name, value in constants.items()}
        # Unlike PRISM, Storm takes no whole number for a double.
        return {
            name: float(value) if type(value) is int and self.unset_constants[name].is_rational else value
            for name, value in plain.items()
        }

    def _build(self, program: Any, conditions: list[Any]) -> Any:
        # Given exactly one formula, Storm stops exploring wherever it holds; so never give exactly one.
        options = stormpy.BuilderOptions([*conditions, *stormpy.parse_properties("true; true", program)])
        options.set_build_state_valuations()
        options.set_add_out_of_bounds_state()
        limits = stormpy.developer.ExplicitModelBuilderOptions[float]()
        limits.exploration_state_limit = MAX_STATES
        description = stormpy.io.SymbolicModelDescription(program)
        built = stormpy.developer.make_explicit_model_builder[float](description, options, None, limits).build()
        if built.nr_states >= MAX_STATES:
            raise LeakageError(f"{self.path} has over {MAX_STATES:,} states. Use smaller constants.")
        if built.labeling.contains_label("out_of_bounds"):  # Storm adds the label only if a state needs it.
            raise LeakageError(f"an update in {self.path} takes a variable out of its range. Widen the range.")
        return built

    @contextmanager
    def _storm_errors(self) -> Iterator[None]:
        # Storm also prints each error, and warnings about PRISM syntax that it reads perfectly well.
        level = stormpy.developer.get_log_level()
        stormpy.developer.set_log_level(stormpy.developer.LogLevel.OFF)
        try:
            yield
        except (RuntimeError, stormpy.exceptions.StormError) as error:
            raise LeakageError(f"cannot use the model {self.path}: {' '.join(str(error).split())}") from None
        finally:
            stormpy.developer.set_log_level(level)


def _condition(program: Any, text: str) -> Any:
    is_query = "=?" in text.replace(" ", "")
    with suppress(RuntimeError, stormpy.exceptions.StormError):
        if not is_query:
            return stormpy.parse_property(f'"{text}"' if program.has_label(text) else text, program)
    raise LeakageError(f"{text!r} is not a variable of the model, a label or a true-or-false condition.")


def _as_arrays(built: Any, values: list[Any]) -> StateSpace:
    matrix, states = built.transition_matrix, built.nr_states
    entries = np.fromiter(((entry.column, entry.value) for entry in matrix), "i8,f8", matrix.nr_entries)
    row_starts = np.cumsum([0, *(len(matrix.get_row(row)) for row in range(matrix.nr_rows))])
    choices = sparse.csr_array((entries["f1"].copy(), entries["f0"].copy(), row_starts), (matrix.nr_rows, states))
    choices.eliminate_zeros()
    # Storm's own check compares floats exactly, and so rejects ten times 1/10.
    if not (choices.data > 0).all() or abs(choices.sum(axis=1) - 1).max() > ROW_SUM_TOLERANCE:
        raise LeakageError("a command of the model has probabilities that are negative or do not sum to 1.")
    choices = sparse.diags_array(1 / choices.sum(axis=1)) @ choices
    counts = np.diff(built.nondeterministic_choice_indices) if built.is_nondeterministic_model else 1
    table = np.zeros((states, len(values)), np.int64)
    for column, found in zip(table.T, values, strict=True):
        if isinstance(found, list):
            column[:] = found
        else:
            column[list(found)] = 1  # A bit vector yields the positions that are set.
    return StateSpace(choices, np.repeat(np.arange(states), counts), list(built.initial_states), table)
