"""A form is sent as a browser sends it. A server may skip the login without a field, and answer everyone alike."""

import pytest
import werkzeug

from pytest_leakage import Http, LeakageError, measure_leakage


def sent(controls, form='method="post"', url="/login", **data):
    """The query and the fields with which the form arrives."""
    seen = []

    @werkzeug.Request.application
    def app(request):
        if request.method == "POST":
            seen.append((request.query_string.decode(), [*request.form.items(multi=True)]))
        return werkzeug.Response(f'<form {form}><input name="user">{controls}</form>')

    target = Http("POST", url, data={"user": "{secret}", **data}, form=True, app=app)
    measure_leakage(target, ["ann", "bob"], ignore="time", bound=0.5)
    query, fields = seen[0]
    return query, [field for field in fields if field[0] != "user"]


@pytest.mark.parametrize(
    ("controls", "fields"),
    [
        ('<input type="submit" name="go" value="Log in"><button name="cancel">', [("go", "Log in")]),
        ('<button type="button" name="show"></button><button></button><button name="cancel"></button>', []),
        ("<input type=radio name=m value=a><input type=radio name=m value=b checked>", [("m", "b")]),
        ("<input type=checkbox name=a checked><input type=checkbox name=b>", [("a", "on")]),
        ("<select name=a><option> x <option>y</select>", [("a", "x")]),
        ("<select name=a required><option value=1>x<option value=2 selected>y</select>", [("a", "2")]),
        ("<select name=a><option disabled>Choose<option>x</select>", [("a", "x")]),
        ("<select name=a><option disabled selected>Choose<option>x</select><select name=b multiple><option>y", []),
        ("<input type=image name=go>", [("go.x", "0"), ("go.y", "0")]),
        ("<input name=a><input name=b disabled><textarea name=c>x</textarea> y", [("a", ""), ("c", "x")]),
        ("</form><input name=search><input type=hidden name=token value=1>", [("token", "1")]),
        ("</form><input name=search required>", []),
        ("<![if x]><![x]><form><input type=hidden name=token value=1 value=2>", [("token", "1")]),
    ],
)
def test_the_other_controls_are_sent_as_they_stand(controls, fields):
    assert sent(controls) == ("", fields)


def test_a_button_that_is_given_is_the_only_one():
    assert sent('<button name="go"></button><button name="reset"></button>', reset="1") == ("", [("reset", "1")])


def test_a_control_belongs_to_the_form_that_it_names():
    assert sent("</form><form><input name=q><input form=f name=a value=1>", "id=f method=post") == ("", [("a", "1")])


@pytest.mark.parametrize(
    ("controls", "action"),
    [("<button formaction=/login>", "/other"), ("", "javascript:go()")],
    ids=["button", "script"],
)
def test_a_form_whose_action_is_not_where_it_goes(controls, action):
    assert sent(controls, f'method=post action="{action}"') == ("", [])


def test_the_query_of_the_action_is_added():
    assert sent("", 'action="/login?do=login&amp;next=a"', "/login?next=b") == ("next=b&do=login", [])


def test_an_empty_field_does_not_override_the_one_in_the_query():
    assert sent("<input name=zone>", url="/login?zone=1") == ("zone=1", [])


def test_a_form_that_is_sent_with_get_is_not_posted():
    with pytest.raises(LeakageError, match="sent with GET"):
        sent("", 'method="get"')


def test_a_message_that_only_a_browser_is_shown():
    @werkzeug.Request.application
    def app(request):
        tells = request.form.get("user") == "ann" and request.accept_mimetypes.best == "text/html"
        return werkzeug.Response('<form method="post"><input name="user"></form>' + "Wrong password" * tells)

    target = Http("POST", "/login", data={"user": "{secret}"}, form=True, app=app)
    assert measure_leakage(target, ["ann", "bob"], ignore="time", bound=0.5).verdict == "fail"
