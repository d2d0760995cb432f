"""Reading the forms of a page, with what a browser would send for each control that nobody touches."""

from dataclasses import dataclass, field

from pytest_leakage.harness.targets.service.tags import Tags, based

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
    action: str = ""
    """Where a button sends the form, if not to the form's own address."""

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
    id: str = ""
    controls: list[Control] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        """Those of all its controls."""
        return {control.name for control in self.controls} - {""}

    def pressed(self, given: set[str]) -> list[Control]:
        """The button among the given fields, or else the first, which Enter presses; if there is any."""
        buttons = [control for control in self.controls if control.kind in BUTTONS]
        return ([button for button in buttons if button.name in given] or buttons)[:1]

    def address(self, given: set[str]) -> str:
        """Where it is sent. Nothing stands for the page itself, or for a script's choice."""
        address = "".join(button.action for button in self.pressed(given)) or self.action
        return "" if address.lower().startswith("javascript:") else address

    def untouched(self, given: set[str]) -> list[tuple[str, str]]:
        """The fields that are sent beside the given ones."""
        controls = [control for control in self.controls if control.kind not in BUTTONS] + self.pressed(given)
        return [pair for control in controls if control.name not in given for pair in control.fields]


class Page(Tags):
    """The forms of a page, and the token in its head, if it has one as Rails and Laravel write it."""

    def __init__(self, text: str) -> None:
        self.forms: list[Form] = []
        self.token = ""
        self._in_form = False
        self._owners: list[tuple[Control, str, Form | None]] = []
        """Each control, with the id of the form that it names and the last form before it."""
        self._select: Control | None = None
        self._has_choice = False
        """Whether that list needs no first option in place of one that is selected."""
        self._text_of: Control | None = None
        """The control whose value is the text that comes next."""
        super().__init__(text)
        by_id = {form.id: form for form in reversed(self.forms) if form.id}
        for control, named, before in self._owners:
            if owner := by_id.get(named, before):
                owner.controls.append(control)

    def opened(self, tag: str, given: dict[str, str]) -> None:
        self._text_of = None
        if tag == "form" and not self._in_form:  # A browser skips the tag of a form within a form.
            self._in_form = True
            action = based(self.base, given.get("action", ""))
            self.forms.append(Form(action, given.get("method", "").upper(), given.get("id", "")))
        elif tag == "meta" and given.get("name") == "csrf-token":
            self.token = given.get("content", "")
        elif tag in CONTROLS:
            control = self._control(tag, given)
            self._owners.append((control, given.get("form", ""), self.forms[-1] if self.forms else None))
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
        belongs, disabled = self._in_form or "form" in given, "disabled" in given
        sent = (belongs or kind == "hidden") and kind not in NEVER_SENT and (not ticked or "checked" in given)
        required = belongs and "required" in given and not disabled and kind != "hidden"
        # A script often enables the button once the fields are filled in.
        sent &= not disabled or kind in BUTTONS
        action = based(self.base, given.get("formaction", "")) if belongs else ""
        return Control(given.get("name", ""), given.get("value", "on" * ticked), kind, required, sent, action)

    def handle_data(self, data: str) -> None:
        if self._text_of:
            self._text_of.value += data.strip()

    def handle_endtag(self, tag: str) -> None:
        self._text_of = None
        self._in_form &= tag != "form"
