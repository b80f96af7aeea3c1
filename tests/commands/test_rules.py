"""The rules from the command line: leaving one out, and tuning a query that has no join."""

import pytest

from joinwise.sql.rules import RULE_NAMES

# Only a range on the column lets the index serve it.
ONE_DAY = "SELECT count(*) FROM event e WHERE e.logged_at::date = '2024-01-05'"
EVENTS = """CREATE TABLE event AS
SELECT timestamp '2024-01-01' + n * interval '1 hour' AS logged_at FROM generate_series(1, 200000) n;
CREATE INDEX ON event (logged_at); ANALYZE event"""
WITHOUT = ("--disable-rule", "derive_ranges")


@pytest.fixture(scope="module")
def events(new_sandbox):
    """A sandbox after `joinwise tune day.sql`, and the outcome."""
    sandbox = new_sandbox("postgresql")
    sandbox.sql(EVENTS)
    (outcome,) = sandbox.json("tune", sandbox.database, sandbox.write("day", ONE_DAY))
    return sandbox, outcome


def has_range(plan):
    return "logged_at >=" in plan["sql"]


def test_a_query_with_no_join_is_tuned(events):
    sandbox, outcome = events
    assert outcome["verdict"] == "pinned" and has_range(outcome)
    assert sandbox.sql(outcome["sql"], outcome["settings"]) == [(24,)]


@pytest.mark.parametrize("command", ["tune", "plan"])
def test_an_unknown_rule_is_refused_with_the_list_of_rules(events, command):
    sandbox, _ = events
    done = sandbox.run(command, sandbox.database, "day.sql", *WITHOUT, "--disable-rule", "guess", status=2)
    assert not done.stdout and "there is no rule guess" in done.stderr
    assert all(name in done.stderr for name in RULE_NAMES)


def test_plan_gives_no_pin_or_candidate_that_used_a_disabled_rule(events):
    sandbox, _ = events
    arguments = ("plan", sandbox.database, "day.sql", "--candidates", 20)
    (answer,) = sandbox.json(*arguments, "--disable-rule", "skip_scan")
    assert answer["source"] == "pinned" and has_range(answer) and any(map(has_range, answer["candidates"]))
    (answer,) = sandbox.json(*arguments, *WITHOUT)
    assert (answer["source"], answer["sql"]) == ("native", ONE_DAY)
    assert answer["candidates"] and not any(map(has_range, answer["candidates"]))


def test_tune_without_a_rule_neither_races_nor_retires_its_pins(events):
    sandbox, _ = events
    (outcome,) = sandbox.json("tune", sandbox.database, "day.sql", *WITHOUT)
    assert outcome["plans_tried"] and not has_range(outcome)
    assert {pin["status"] for pin in sandbox.json("pins")} == {"active"}
