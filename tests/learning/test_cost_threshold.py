from dataclasses import replace

import pytest

import joinwise
from joinwise import advisor
from joinwise.advisor.cost_threshold import CostThreshold
from joinwise.core.plan import Run
from joinwise.estimators.approximate_graph import GraphExtractor
from joinwise.sql.text.template import template_of

SHORT = "SELECT a.name FROM author a JOIN book b ON b.author_id = a.id WHERE b.id = 7"
LONG = "SELECT count(*) FROM loan l, review r WHERE l.book_id = r.book_id AND l.days < 9"


@pytest.fixture
def graph_of(engine, policy):
    def extract(sql):
        template = template_of(sql)
        return GraphExtractor(engine, policy.synopsis)(template), template.values()

    return extract


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 FROM book b, loan l WHERE l.book_id = b.id AND b.id IN (3, 4)",
        'SELECT 1 FROM "book" INNER JOIN "loan" T3 ON ("book"."id" = T3."book_id") WHERE ("book"."id" IN (3, 4))',
        "select 1\nfrom Book\n  join loan on book_id = id\nwhere id between 3 and 4",
        "SELECT 1 FROM loan WHERE book_id IN (SELECT id FROM book WHERE id > 2 AND id <= 4)",
        "WITH few AS (SELECT id FROM book WHERE id IN (3, 4)) SELECT 1 FROM few JOIN loan l ON l.book_id = few.id",
        "SELECT 1 FROM book b JOIN loan l ON l.book_id = b.id WHERE b.id IN (3, 4) AND (l.days = 1 OR l.days <> 1)",
        "SELECT count(*) FILTER (WHERE l.days = 1) FROM book b, loan l WHERE l.book_id = b.id AND b.id IN (3, 4)",
    ],
)
def test_an_approximate_graph_has_the_join_and_its_filters(graph_of, sql):
    graph, values = graph_of(sql)
    assert graph.is_whole
    assert [step.after for step in graph.steps(values)] == pytest.approx([2, 400], rel=0.2)


def test_each_branch_of_a_union_has_its_own_aliases(graph_of):
    graph, values = graph_of("SELECT 1 FROM book b WHERE b.id < 5 UNION ALL SELECT 1 FROM book b WHERE b.id >= 3990")
    assert [step.after for step in graph.steps(values)] == [5, 10]


@pytest.mark.parametrize(
    ("sql", "is_short"),
    [
        (SHORT, True),
        (LONG, False),
        (SHORT.replace("author a", "some_view a"), False),
        ("SELECT 1 FROM book b, (SELECT book_id FROM loan GROUP BY book_id) l WHERE b.id = 7", False),
    ],
)
def test_only_what_is_surely_short_is_dismissed(graph_of, policy, sql, is_short):
    assert (
        bool(
            CostThreshold.fitted(
                policy.coefficients, planning=0.0004 if policy.dialect == "duckdb" else 0.0015
            ).objection(*graph_of(sql))
        )
        is is_short
    )


def test_a_very_wide_join_has_no_approximate_graph(graph_of):
    graph, values = graph_of(
        "SELECT 1 FROM book b0" + "".join(f" JOIN book b{n} ON b{n}.id = b0.id" for n in range(1, 1000))
    )
    assert (graph.is_whole, list(graph.steps(values))) == (False, [])


def test_the_threshold_learns_a_slow_server(graph_of, policy):
    assert CostThreshold.fitted(policy.coefficients, 0.003).objection(*graph_of(SHORT))
    assert not CostThreshold.fitted(policy.coefficients, 0.003, [(*graph_of(SHORT), Run(0.03, True))] * 50).objection(
        *graph_of(SHORT)
    )


def test_a_short_statement_is_vetted_but_not_analysed(library, policy, saved, tmp_path, monkeypatch):
    store = saved(replace(policy, cost_threshold=CostThreshold.fitted(policy.coefficients, planning=0.02)), tmp_path)
    monkeypatch.delattr(advisor, "Analysis")
    queries = [SHORT, SHORT.replace("a.name", "a.nothing"), SHORT.replace("a.name", "random()")]
    short, wrong, volatile = joinwise.plan(library, queries, store)
    assert "too short" in short.reason
    assert wrong.is_rejected
    assert "volatile" in volatile.reason
