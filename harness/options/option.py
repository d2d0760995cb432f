"""What an option is: its name, the values that it takes, and what it applies to."""

from enum import Flag, auto
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.option_kinds import Kind


class Use(Flag):
    """What takes an option as an argument."""

    NOTHING = 0
    COMMAND = auto()
    PERSISTENT = auto()
    HTTP = auto()
    WIRE = auto()
    NATIVE = auto()
    LIVE = auto()
    """A check that runs a target."""
    TRACES = auto()
    GRAPH = auto()
    SWEEP = auto()
    PROGRAM = COMMAND | PERSISTENT
    SERVED = PROGRAM | HTTP
    NETWORK = HTTP | WIRE
    TARGET = PROGRAM | NETWORK | NATIVE
    LEAKAGE = LIVE | TRACES
    GRAPHS = GRAPH | SWEEP
    ANY_CHECK = LEAKAGE | GRAPHS


class Option(NamedTuple):
    """One option."""

    name: str
    """The flag and the ini key are made from it."""
    kind: Kind
    use: Use
    help: str
    """Whole sentences, for `pytest --help` and the manual."""
    default: Any = None
    argument: str = ""
    """What Python and spec files call it, where that is not `name`."""
    needs: tuple[str, ...] = ()
    """Options of which one must be given too, if that does not follow from `use`."""

    @property
    def flag(self) -> str:
        """Its spelling on the command line."""
        return "--leakage-" + self.name.replace("_", "-")

    @property
    def ini_key(self) -> str:
        """Its spelling in pytest's configuration."""
        return "leakage_" + self.name

    @property
    def keyword(self) -> str:
        """Its spelling in Python and in spec files."""
        return self.argument or self.name

    @property
    def described(self) -> str:
        """Its help, with its default."""
        shown = f"{self.default:,}" if isinstance(self.default, int) else self.default
        return f"{self.help} The default is {shown}." if self.default else self.help

    def checked(self, value: Any, where: str = "") -> Any:
        """The value, if this option accepts it. `where` names it in the error."""
        if not self.kind.accepts(value):
            raise LeakageError(f"{where or self.keyword} must be {self.kind.wanted}, not {value!r}.")
        return int(value) if self.kind.ini_type == "int" else value

    def parsed(self, text: str, where: str) -> Any:
        """The value that was typed as `text`."""
        try:
            value = (self.kind.from_text or str)(text)
        except LeakageError as error:
            raise LeakageError(f"{where} {error}") from None
        except ValueError:
            # A header or a field that went to the wrong flag may hold a credential.
            given = "" if ":" in text or "=" in text else f", not {text!r}"
            raise LeakageError(f"{where} must be {self.kind.wanted}{given}.") from None
        return self.checked(value, where)
