"""Reading the forms of a page, with what a browser would send for each control that nobody touches."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

CONTROLS = ("input", "select", "textarea", "button")
BUTTONS = ("submit", "image")
NEVER_SENT = ("button", "reset", "file")


@dataclass
class Control:
    """One control of a form."""

    name: str
    value: str
    kind: str
    required: bool = False
    sent: bool = True

    @property
    def fields(self) -> list[tuple[str, str]]:
        """What is sent for it. For an image, that is where it was clicked."""
        if not (self.sent and self.name):
            return []
        return [(f"{self.name}.{axis}", "0") for axis in "xy"] if self.kind == "image" else [(self.name, self.value)]


@dataclass
class Form:
    """One form of a page."""

    action: str
    method: str
    controls: list[Control] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        """Those of all its controls."""
        return {control.name for control in self.controls} - {""}

    def untouched(self, given: set[str]) -> list[tuple[str, str]]:
        """The fields that are sent beside the given ones. Pressing Enter presses the first button."""
        buttons = [control for control in self.controls if control.kind in BUTTONS]
        pressed = [] if any(button.name in given for button in buttons) else buttons[:1]
        controls = [control for control in self.controls if control.kind not in BUTTONS] + pressed
        return [pair for control in controls if control.name not in given for pair in control.fields]


class Page(HTMLParser):
    """The forms of a page, and the token in its head, if it has one as Rails and Laravel write it."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.forms: list[Form] = []
        self.token = ""
        self._in_form = False
        self._select: Control | None = None
        self._has_choice = False
        """Whether that list needs no first option in place of one that is selected."""
        self._text_of: Control | None = None
        """The control whose value is the text that comes next."""
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given, self._text_of = {key: value or "" for key, value in attrs}, None
        if tag == "form":
            self._in_form = True
            self.forms.append(Form(given.get("action", ""), given.get("method", "").upper()))
        elif tag == "meta" and given.get("name") == "csrf-token":
            self.token = given.get("content", "")
        elif tag in CONTROLS and self.forms:
            control = self._control(tag, given)
            self.forms[-1].controls.append(control)
            self._select = control if tag == "select" and control.sent else None
            self._has_choice = "multiple" in given
            self._text_of = control if tag == "textarea" else None
            control.sent &= tag != "select"  # Until it has an option.
        elif tag == "option" and self._select:
            self._option(self._select, given)

    def _option(self, select: Control, given: dict[str, str]) -> None:
        if "selected" in given or not (self._has_choice or "disabled" in given):
            self._has_choice, select.sent, select.value = True, "disabled" not in given, given.get("value", "")
            self._text_of = None if "value" in given else select

    def _control(self, tag: str, given: dict[str, str]) -> Control:
        kind = given.get("type", "submit" if tag == "button" else tag).lower()
        ticked = kind in ("checkbox", "radio")
        sent = (self._in_form or kind == "hidden") and kind not in NEVER_SENT and (not ticked or "checked" in given)
        required = "required" in given and "disabled" not in given and kind != "hidden"
        # A script often enables the button once the fields are filled in.
        enabled = "disabled" not in given or kind in BUTTONS
        return Control(given.get("name", ""), given.get("value", "on" * ticked), kind, required, sent and enabled)

    def handle_data(self, data: str) -> None:
        if self._text_of:
            self._text_of.value += data.strip()

    def handle_endtag(self, tag: str) -> None:
        self._text_of = None
        self._in_form &= tag != "form"
