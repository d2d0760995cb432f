"""A labelled secret reaches no report, however the program spells it."""

import base64
import codecs
import hashlib
import json
import os

import pytest
from programs import sh

from pytest_leakage import LeakageError, analyze_traces, assert_leakage, measure_leakage
from pytest_leakage.reports.json_file import check_to_data

SECRETS = {"mine": "swordfish", "yours": 'Tr0ub4dor"é'}


def shown(result):
    return json.dumps(check_to_data(result), ensure_ascii=False)


@pytest.mark.parametrize(
    "spell",
    [
        *(
            lambda text, start=start: base64.b64encode((start + text).encode()).decode()
            for start in ("u:", "us:", "use:")
        ),
        lambda text: base64.b32encode(b"x" + text.encode()).decode(),
        lambda text: base64.a85encode(text.encode()).decode(),
        lambda text: hashlib.md5(text.encode()).hexdigest(),
        lambda text: codecs.encode(text, "rot13"),
        lambda text: text[::-1],
        lambda text: text.encode().hex(":"),
        lambda text: str(list(text.encode())),
        " ".join,
        str.upper,
    ],
)
def test_no_spelling_is_shown(spell):
    result = shown(measure_leakage(lambda secret: f"denied {spell(secret)}", SECRETS, bound=0.1))
    assert spell("swordfish")[-11:-2] not in result
    assert "denied" in result


def test_plain_words_are_shown_and_the_rest_on_request():
    def reply(secret):
        return "no such account, code 7f3a9c" if secret == "swordfish" else "wrong"

    result = measure_leakage(reply, SECRETS, bound=0.1)
    assert "no such account, code <withheld>" in result.heat_map.outputs
    assert "show_outputs" in " ".join(result.notes)
    assert "7f3a9c" in shown(measure_leakage(reply, SECRETS, bound=0.1, show_outputs=True))


@pytest.mark.parametrize("observe", [None, "json=token"])
def test_an_echo_far_into_the_output_is_hidden_live_and_saved(observe, tmp_path):
    def reply(secret):
        return json.dumps({"padding": "x" * 5000, "token": secret})

    live = measure_leakage(reply, SECRETS, bound=0.1, observe=observe, save_traces=tmp_path / "runs")
    for result in map(shown, (live, analyze_traces(tmp_path / "runs", bound=0.1))):
        assert not any(piece in result.lower() for piece in ("swordfish", "tr0ub4dor"))
        assert observe is None or "<yours>" in result


@pytest.mark.parametrize("wrap", [lambda text: frozenset({text}), lambda text: {text: 1}, lambda text: [{"k": {text}}]])
def test_parts_and_keys_of_a_secret_are_hidden(wrap):
    secrets = {"mine": wrap("swordfish"), "yours": wrap("marlinspike")}
    for target in (lambda secret: secret, str):
        result = shown(measure_leakage(target, secrets, bound=0.1, show_outputs=True))
        assert "swordfish" not in result
        assert "marlinspike" not in result


def test_a_labelled_public_input_is_hidden():
    public = {"weak": "letmein", "strong": "marlinspike"}
    result = shown(measure_leakage(lambda secret, guess: f"{secret} {guess}", [0, 1], public=public, bound=0.1))
    assert "letmein" not in result
    assert "<weak>" in result


def test_a_secret_in_a_watched_channel_or_an_error_is_hidden():
    result = measure_leakage(lambda secret: os.write(2, secret.encode()) and 0, SECRETS, bound=0.1)
    assert "<mine>" in shown(result)
    assert "swordfish" not in shown(result)
    with pytest.raises(LeakageError, match=r"Basic \w*<") as error:
        measure_leakage(sh("echo Basic $(printf user:$1 | base64) >&2; exit 1"), SECRETS, bound=0.1, observe="exit")
    assert base64.b64encode(b"user:swordfish")[8:-4].decode() not in str(error.value)


def test_a_misspelt_argument_is_a_short_error():
    with pytest.raises(LeakageError, match=r"no argument 'bond'. Did you mean bound\?"):
        assert_leakage(len, SECRETS, bond=0.1)


def test_a_secret_that_is_held_in_slots_is_not_shown():
    class Key:
        __slots__ = ("text",)

        def __init__(self, text):
            self.text = text

    keys = {"mine": Key("swordfish11"), "yours": Key("swordfish22")}
    assert "swordfish" not in shown(measure_leakage(lambda key: "key " + key.text, keys, bound=0.1))


def test_a_short_secret_is_not_given_away_by_a_mark_inside_a_word_of_a_message():
    with pytest.raises(LeakageError, match=r"^cannot tell"):
        measure_leakage(lambda secret: object(), {"known": "ann", "unknown": "zoe"}, bound=0.1)


@pytest.mark.parametrize("form", ["%s", "user_%s", "x\\n%s", "%%3a%s", "x -u%s"])
def test_a_short_secret_that_a_message_quotes_is_hidden(form):
    with pytest.raises(LeakageError) as raised:
        measure_leakage(sh(f"printf '{form}' $1 >&2; exit 3"), {"a": "bob", "b": "zoe"}, observe="exit", bound=0.1)
    assert "bob" not in str(raised.value)
    assert "zoe" not in str(raised.value)
    assert "<a>" in str(raised.value) or "<b>" in str(raised.value)
