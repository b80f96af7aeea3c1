"""Each file in golden/ holds the cases of one rule. `make golden` writes their SQL again, for you to read in the diff.

A case is a title, the rules that must and must not fire, a query, and the SQL that it gives under the written order of
its joins. It may name a `dialect` (postgresql unless it does), a `method` for the joins, and rules to do `without`.
Every case is also run, as it is and under random trees, and has to give the original's rows.
"""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from harness.checking import analyse, check, random_plans, rows_of
from joinwise.core.plan import Plan
from joinwise.core.tree import Join, Method, PartialAggregate
from joinwise.sql.graph.written_order import written_order
from joinwise.sql.rules import RULE_NAMES

FOLDER = Path(__file__).parent / "golden"
CASE = re.compile(
    r"(?P<given>-- case: (?P<title>.*)\n(?P<fields>(?:-- [a-z ]+: .*\n)*)(?P<sql>[^;]*);\n)"
    r"(?:-- gives\n(?P<gives>[^;]*);\n)?"
)
CASES = [(path, match) for path in sorted(FOLDER.glob("*.sql")) for match in CASE.finditer(path.read_text())]


def fields_of(case):
    return {name: value.split(", ") for name, value in re.findall(r"-- ([a-z ]+): (.*)", case["fields"])}


def with_method(tree, method):
    if isinstance(tree, PartialAggregate):
        return PartialAggregate(with_method(tree.child, method))
    if not isinstance(tree, Join):
        return tree
    return replace(tree, left=with_method(tree.left, method), right=with_method(tree.right, method), method=method)


def rewrites_of(analysis, fields):
    method = Method[fields.get("method", ["engine"])[0].upper()]
    for variant in analysis.variants:
        graphs = {block: block.graph for block in variant.blocks if block.tables}
        trees = {block: with_method(written_order(graph, graph.everything), method) for block, graph in graphs.items()}
        yield variant.rewrite(trees, fields.get("fires", []) + fields.get("does not fire", []))


@pytest.mark.parametrize(("path", "case"), CASES, ids=[f"{path.stem}: {case['title']}" for path, case in CASES])
def test_the_rules_fire_as_stated_and_keep_the_answer(engines, pytestconfig, path, case):
    fields = fields_of(case)
    engine = engines[fields.get("dialect", ["postgresql"])[0]]
    analysis, expected = analyse(engine, case["sql"], fields.get("without", [])), rows_of(engine, Plan(case["sql"]))
    rewrites = list(rewrites_of(analysis, fields))
    fired = [each for each in rewrites if {*fields.get("fires", [])} <= {*each.rules}]

    assert fired, [each.rules for each in rewrites]
    assert not {rule for each in rewrites for rule in each.rules} & {*fields.get("does not fire", [])}
    sql = min(fired, key=lambda each: len(each.rules)).script.fill(analysis.values)
    for plan in [Plan(sql), *random_plans(engine, analysis, random.Random(0), 6)]:
        check(engine, analysis, expected, plan, is_ordered="ordered" in fields)
    if pytestconfig.getoption("regenerate"):
        path.write_text(path.read_text().replace(case[0], case["given"] + f"-- gives\n{sql};\n" * ("fires" in fields)))
    elif "fires" in fields:
        assert sql == case["gives"]


@pytest.mark.parametrize("rule", RULE_NAMES)
def test_every_rule_has_a_case_where_it_fires_and_one_where_it_must_not(rule):
    own = [fields_of(case) for path, case in CASES if path.stem == rule]

    assert any(rule in each.get("fires", []) for each in own)
    assert any(rule in each.get("does not fire", []) for each in own)


def test_no_case_is_passed_over():
    assert len(CASES) == sum(path.read_text().count("-- case:") for path in FOLDER.glob("*.sql"))
    assert {rule for _, case in CASES for rule in fields_of(case).get("does not fire", [])} <= {*RULE_NAMES}


def test_a_rule_that_is_disabled_does_not_fire(engines):
    sql = "SELECT p.id FROM person p WHERE EXISTS (SELECT FROM task k WHERE k.person_id = p.id)"

    assert analyse(engines["postgresql"], sql).rewrite({}).rules == ("unnest_exists",)
    assert analyse(engines["postgresql"], sql, ["unnest_exists"]).rewrite({}).rules == ()
