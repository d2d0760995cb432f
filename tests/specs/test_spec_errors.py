import pytest

from pytest_leakage import LeakageError
from pytest_leakage.harness.specs import load_spec

NAMED = '[[check]]\nname = "it"\n'
COMMAND = NAMED + 'command = "echo {secret}"\n'
GOOD = COMMAND + "secrets = [0, 1]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no check in it. Start each check with the line [[check]]"),
        ("# only a comment\ncheck = []", "there is no check in it"),
        ('[check]\nname = "it"', "Start each check with the line [[check]]"),
        ('[[checks]]\nname = "it"', "Did you mean 'check'?"),
        ("bound = 0.1\n" + GOOD, "the key 'bound' is outside any check"),
        (GOOD + "bound = 0,1", "line 5"),
        (GOOD + GOOD, "check 'it': an earlier check has the same 'name'"),
        (GOOD + GOOD.replace('name = "it"', ""), "check 2: the key 'name' is missing"),
        (GOOD.replace('"it"', '"a::b"'), "without '::'"),
        (NAMED, "Give one of: command, url, library, traces, graph"),
        (NAMED + 'comand = "x"', "unknown key 'comand'. Did you mean 'command'?"),
        (GOOD + 'graph = "x"', "'command' and 'graph' do not go together"),
        (GOOD + "bond = 0.1", "no key 'bond'. Did you mean 'bound'?"),
        (GOOD + "bound = 0.1\nBound = 2", "'bound' is given twice"),
        (GOOD + 'bound = "0.1"', "'bound' has the wrong kind of value. Give a number of bits without quotes"),
        (GOOD + "bound = true", "'bound' has the wrong kind of value"),
        (GOOD + "banner = 1", "a command that is not persistent has no key 'banner'"),
        (NAMED + 'graph = "x"\nbound = 0.1', "max_fraction"),
        (COMMAND, "the key 'secrets' is missing"),
        (COMMAND + 'secrets = "0,1"', "key 'secrets': this text is not a range. Give a list"),
        (COMMAND + "secrets = [1.10, 1.2]", "Put it in quotes"),
        (COMMAND + "secrets = { a = true, b = false }", "label 'a': a value is neither text nor"),
        (COMMAND + 'secrets = { a = { anyof = ["x"] }, b = "y" }', "Did you mean 'any_of'?"),
        (COMMAND + 'secrets = { a = { hex = "hunter2" }, b = "y" }', "cannot read the key 'hex'"),
        (COMMAND + 'secrets = { a = { file = "gone" }, b = "y" }', "cannot read gone"),
        (COMMAND + 'secrets = [{ hex = "00" }, { hex = "01" }]', "needs a label"),
        (COMMAND + 'secrets = { a = ["hunter2", 0.5], b = "y" }', "Put it in quotes"),
        (COMMAND + '[check.secrets]\na = "x"\nb = "y"\nobserve = "time"', "'observe' is inside the table"),
        (GOOD + '[check.env]\nLANG = "C"\nobserve = "time"', "Move it above the line [check.env]"),
        (GOOD + 'observe = ["lenght"]', "key 'observe': there is no observer named 'lenght'. Did you mean"),
        (GOOD + "observe = []", "empty"),
        (GOOD + "observe = { mask = '(' }", "not a regular expression"),
        (GOOD + 'bound = 0.1\ndesign = { protocol = "dining" }', "'bound' and 'design' do not go together"),
        (GOOD + 'design = { protocol = "dinning" }', "Did you mean 'dining'?"),
        (GOOD + 'design = { protocol = "dining", head = 0.5 }', "no key 'head'. Did you mean 'heads'?"),
        (GOOD + 'design = { protocol = "dining", heads = 2 }', "key 'design': heads must be"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix_but_no_secret(tmp_path, text, message):
    (tmp_path / "a.leakage.toml").write_text(text)
    with pytest.raises(LeakageError, match=r"^a\.leakage\.toml") as raised:
        load_spec(tmp_path / "a.leakage.toml")
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_as_windows_saves_it_and_as_people_type_it(tmp_path, encoding):
    text = '[[Check]]\nName = "café"\nCommand = "echo {secret}"\nSecrets = [0, 1]\nmax-runs = 10\n'
    (tmp_path / "a.leakage.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert list(load_spec(tmp_path / "a.leakage.toml")) == ["café"]
