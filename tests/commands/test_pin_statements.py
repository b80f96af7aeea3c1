"""A pin gives back the statement that it was tuned from."""

from dataclasses import replace

import pytest

from joinwise.core.dependencies import Dependencies
from joinwise.core.pin import Pin, from_format_1
from joinwise.pins.parameters import parameter_names, statement_of
from joinwise.pins.privacy import published
from joinwise.sql.text.template import template_of


def pin_of(text, sample=None):
    template = template_of(text)
    original = template.key, template.script, template.values(sample)
    rewrite = (), (), template.script, {}, Dependencies(), {}
    return Pin("q", "postgresql", *original, *rewrite, 2.0, True, 1.0, parameters=parameter_names(template))


@pytest.mark.parametrize("are_names_known", [True, False])
@pytest.mark.parametrize(
    ("text", "sample"),
    [
        ("SELECT 1 WHERE a = %(x)s AND b = %(x)s AND c LIKE 'a%%'", {"x": "'2024-01-01'::date"}),
        (
            "SELECT 1 WHERE a IN (?, 2, ?) AND ? AND b = ANY(?)",
            {"1": "-1", "2": "'a, b'", "3": "TRUE", "4": "ARRAY[1, 2]"},
        ),
        ("SELECT 1 WHERE a IN ($2::int, $1::int)", {"1": "NULL", "2": "'3'"}),
    ],
)
def test_it_has_the_same_template_and_values(text, sample, are_names_known):
    pin = pin_of(text, sample)
    statement = statement_of(pin if are_names_known else replace(pin, parameters=()))
    template = template_of(statement.text)
    assert (template.key, template.values(*statement.samples)) == (pin.template, pin.values)


def test_a_parameter_that_was_used_twice_is_still_one():
    assert statement_of(pin_of("SELECT :x, :y, :x", {"x": "1", "y": "1"})).text == "SELECT $1, $2, $1"


def test_all_that_format_1_could_have_drawn_is_hidden():
    text = "SELECT a * 2, {} WHERE {} = b AND c IN ({}) AND d > now() - interval '1 day' AND strpos({}, e) ORDER BY 1"
    old = replace(pin_of(text.format(7, 7, "8, 9", "'made up'")), parameters=())
    pin = published(from_format_1(old))
    assert (pin.plan().sql, pin.id) == (text.format("$1", "$2", "$3, $4", "$5"), old.id)
