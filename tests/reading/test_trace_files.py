import numpy as np
import pytest

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.traces.foreign import read_traces

RUNS = [("no", "007"), ("yes", "7"), ("no", ""), ("yes", "NA"), ("no", "7")]
ARFF = "% note\n@RELATION r\n@attribute 'the reply' string\n@attribute who {no,yes}\n\n@DATA\n"


def each_run(template):
    return "".join(template.format(*run) + "\n" for run in RUNS)


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, **options):
        (tmp_path / "runs").write_bytes(content.encode())
        return read_traces(tmp_path / "runs", **options)

    return save_and_read


def runs(table):
    return list(zip(table.secret.cells(), *(column.cells() for column in table.observed.values()), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        each_run("{},{}"),
        each_run("{}\t{}"),
        each_run("{}, {}"),
        "\ufeffsep=;\r\nLogin test;\r\nReply;SECRET\r\n" + each_run("{1};{0}\r") + ";\r\n" * 50,
        "# reply,secret\n" + each_run("{1},{0}"),
        "output,input\n" + each_run("{1},{0}"),
        ",secret,reply\n" + "".join(f"{row},{secret},{reply}\n" for row, (secret, reply) in enumerate(RUNS)),
        each_run('{{"reply": "{1}", "secret": "{0}"}}'),
        each_run('["{}", "{}"]'),
        "[\n" + each_run('{{"reply": "{1}", "secret": "{0}"}},').rstrip(",\n") + "]",
        "// leakiEst\n" + each_run("({}, {})"),
        ARFF + each_run("'{1}', {0}"),
    ],
)
def test_each_format_gives_the_same_runs(read, content):
    table = read(content)
    assert runs(table) == RUNS
    assert (table.secret.codes.dtype, table.secret.values) == (np.int32, ["no", "yes"])


def test_the_secret_is_not_guessed_from_an_unknown_header(read):
    content = "time,Key,size\n0.5,a,1\n0.7,b,2\n"
    with pytest.raises(LeakageError, match=r"which column is the secret.*secret=.*'time', 'Key', 'size'"):
        read(content)
    assert list(read(content, secret="key").observed) == ["time", "size"]
    assert runs(read(content, secret=1, columns=["size"])) == [("a", "1"), ("b", "2")]
    assert runs(read(content, secret="1", columns="2")) == [("a", "1"), ("b", "2")]


def test_a_first_row_in_doubt_takes_an_option(read):
    with pytest.raises(LeakageError, match=r"line 1: .*header=True or header=False"):
        read("ann,x\nbob,y\n")
    assert runs(read("ann,x\nbob,y\n", header=False)) == [("ann", "x"), ("bob", "y")]


@pytest.mark.parametrize(
    "content",
    [
        "secret,ok\npublic,ok\nsecret,no\n",
        "a,timeout\nb,0.5\na,0.7\n",
        "#fff,1\n%00,2\n#fff,3\n",
        "(1,2),(3,4)\n(1,2),(5,6)\n(1,3),(5,6)\n",
    ],
)
def test_a_row_is_not_taken_for_a_header_or_comment(read, content):
    assert [",".join(run) for run in runs(read(content, secret=0))] == content.split()


@pytest.mark.parametrize(
    ("template", "observations"),
    [
        ("0,{}", ["ok", "ok ", " ok", "OK", "", '"a\nb"', '"a\r\nb"', "1", "1.0", "é", "e\u0301"]),
        ("(0,{})", ["ok", " ok", "", "a,b", "a,c"]),
        (
            '{{"secret": 0{}}}',
            ["", *(f', "o": {o}' for o in ('""', "null", '"null"', "1", '"1"', "1.0", "1.00"))],
        ),
        ("[0, {}]", ["true", "1", "NaN", "[1]", '["1"]', '{"a": 1, "b": 2}', '{"b": 2, "a": 1}']),
    ],
)
def test_observations_that_differ_are_never_merged(read, template, observations):
    table = read("".join(template.format(observation) + "\n" for observation in observations))
    (column,) = table.observed.values()
    assert column.codes.tolist() == list(range(len(observations)))


def test_columns_that_share_a_name_are_both_observed(read):
    assert runs(read("secret,x,x\n0,1,2\n")) == [("0", "1", "2")]


def test_a_json_key_that_first_appears_late_is_observed(read):
    table = read('{"secret": 0, "a": 1}\n' * 600 + '{"secret": 1, "a": 1, "b": 2}\n')
    assert table.observed["b"].cells() == [""] * 600 + ["2"]


def test_arff_quotes_missing_values_and_sparse_rows(read):
    table = read(ARFF + "'a, b\\'s',yes\n?,no\n'?',no\n{1 yes}\n{0 'x, y'}\n")
    assert runs(table) == [("yes", "a, b's"), ("no", "?"), ("no", "'?'"), ("yes", "0"), ("no", "x, y")]
    assert list(table.observed) == ["the reply"]


def test_arff_comments_and_weights_of_one_are_no_part_of_a_value(read):
    header = ARFF.replace("@DATA", "@DATA % runs").replace("yes}", "yes} % who's there")
    rows = "1,no % it's {5}\n'5 %',yes %\n1,no {1}\n1,no, { 1.0 }\n{1 yes}, {1}\n'a {5}',no\n"
    assert runs(read(header + rows)) == [
        ("no", "1"),
        ("yes", "5 %"),
        ("no", "1"),
        ("no", "1"),
        ("yes", "0"),
        ("no", "a {5}"),
    ]


def test_a_channel_matrix(read):
    channel = read("// made by hand\n(2,3) | a | b | c\nx | 0.5 | 1/4 | 0,25\n\ny | 0 | 0 | 1.0\n")
    assert (channel.secrets, channel.outputs) == (["x", "y"], ["a", "b", "c"])
    assert channel.matrix.tolist() == [[0.5, 0.25, 0.25], [0, 0, 1]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("secret,a\n0,1\n", {"secret": "key"}, "names no column: 'key'"),
        ("0,1\n", {"columns": [2]}, "column 2, which does not exist"),
        ("secret,a\n0,1\n", {"columns": ["secret"]}, "not the secret's"),
        ("secret,a\n0,1\n", {"columns": []}, "at least one observed column"),
        ("secret,a,b\n0,1,2\n1,2\n", {}, "line 3: expected 3 cells"),
        ("0,1\n# 1,2\n", {}, "line 2: .*could be a comment or a row"),
        ("secret,a\n" + ",\n1,x\n2,x\n" * 20, {}, "runs with an empty secret"),
        ("secret,time\n,ms\n0,1\n1,2\n", {}, "line 2: .*units"),
        ("secret,time\n0,1\n1,2\nTotal,3\n", {}, "line 4: .*total"),
        ("(0,1)\n(1,", {}, r"line 2: expected \(secret, output\)"),
        ('{"secret": 0, "a": 1}\n{"secret": 1', {}, "line 2: not valid JSON"),
        ('{"secret": 0, "a": 1}\n[0, 1]', {}, "all be objects"),
        (ARFF + "a,no\nb\n", {}, "line 8: expected 2 values"),
        (ARFF, {}, "no rows"),
        (ARFF + "1,no {5}\n", {}, "line 7: the row has the weight '5'"),
        (ARFF + "{1 yes}, {0.5}\n", {}, "line 7: the row has the weight '0.5'"),
        ("(2,2) | a | b\nx | 0.5 | 0.5\n", {}, "declares .* there are 1 secrets"),
        ("(1,2) | a | b\nx | 0.5 | 0.4\n", {}, "line 2: .*sum to 0.9"),
        ("(1,2) | a | b\nx | nan | 1\n", {}, "line 2: .*sum to 1"),
    ],
)
def test_bad_input_is_a_clear_error(read, content, options, message):
    with pytest.raises(LeakageError, match=message):
        read(content, **options)
