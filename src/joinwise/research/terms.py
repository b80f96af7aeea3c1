"""The logarithm of any sub-join's cardinality, as a sum of terms that each hold when certain relations are present.

The known part assumes independence. Each term also has named factors, whose weights `correction.py` learns: what a
filter really selects, and how filters and fan-outs go together. Names carry over between queries that share them.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from joinwise.core.bits import bits_of, members
from joinwise.core.estimator import Estimator
from joinwise.core.graph import JoinGraph
from joinwise.model.features import LOG_UNIT, log_rows, log_selectivities

Factors = dict[str, float]
Filters = Sequence[Sequence[str]]  # the text of each relation's conditions, with no alias


class Term(NamedTuple):
    """It holds in a sub-join that has all of `needs` and `at_least` that many of `among`."""

    known: float
    factors: Factors
    needs: int
    among: int = 0
    at_least: int = 0


class KeyClass(NamedTuple):
    """Relations that equalities tie to one value, and the one among them that has it as its key, if any."""

    relations: int
    owner: int | None
    values: float


def key_classes(graph: JoinGraph) -> list[KeyClass]:
    columns = [set(eq_class.columns) for eq_class in graph.classes]
    linked = [bits_of(c for c, other in enumerate(columns) if other & each) for each in columns]
    classes = []
    for component in graph.components((1 << len(columns)) - 1, linked):
        holders = {(r, graph.relations[r].distinct.get(c, 0)) for c in members(component) for r, _ in columns[c]}
        owners = [r for r, distinct in sorted(holders) if distinct >= graph.relations[r].rows]
        values = max(distinct for _, distinct in holders) or min(graph.relations[r].rows for r, _ in holders)
        if (relations := bits_of(r for r, _ in holders)).bit_count() > 1:
            classes.append(KeyClass(relations, owners[0] if owners else None, values))
    return classes


def _words_of(prior: Estimator, filters: Filters) -> list[Factors]:
    """Each relation's filter, named at every level from its table down to the words in its constants."""
    found = []
    for relation, conditions, selectivity in zip(prior.graph.relations, filters, log_selectivities(prior), strict=True):
        table, text = relation.table, sorted("".join(condition.split()) for condition in conditions)
        names = {f"filter {table}": 1.0, f"selectivity {table}": float(selectivity), f"text {table} {text}": 1.0}
        for condition in conditions:
            column = re.findall(r"\w+", condition)[:1]
            constants = re.findall(r"'([^']*)'", condition.lower())
            words = sorted({word for constant in constants for word in re.findall(r"[^\W\d_]+", constant)})
            names[f"column {table} {column} {'LIKE' in condition.upper()}"] = 1.0
            names |= {f"constant {table} {constant.strip('%()')}": len(constants) ** -0.5 for constant in constants}
            names |= {f"word {table} {word}": len(words) ** -0.5 for word in words}
        found.append(names if conditions else {})
    return found


def terms_of(prior: Estimator, filters: Filters) -> list[Term]:
    graph = prior.graph
    tables = [relation.table for relation in graph.relations]
    selectivity = log_selectivities(prior).tolist()
    words = _words_of(prior, filters)
    classes = key_classes(graph)
    owners = {each.owner for each in classes}

    def alone(r: int) -> Term:
        factors = {f"rows {tables[r]}": 1.0, f"selectivity {r in owners}": selectivity[r] * LOG_UNIT}
        return Term(log_rows(prior.rows(1 << r)), factors | _named("alone", words[r]), 1 << r)

    def joined(relations: int, owner: int | None, values: float) -> Iterator[Term]:
        name = "" if owner is None else tables[owner]
        others = relations if owner is None else relations & ~(1 << owner)
        for count in range(2, others.bit_count() + 1):
            yield Term(-log_rows(values), {f"class {name} {count}": 1.0}, 0, others, count)
        if owner is not None:
            # Joined by its key, a table adds no rows. All it brings is its filter, which may favour busy keys.
            factors = {f"rows {name}": -1.0, f"null keys {name}": 1.0} | _named("by key", words[owner])
            yield Term(-log_rows(values), factors, 1 << owner, others, 1)

    def together(a: int, b: int, between: int) -> Term:
        pair, factors = sorted((tables[a], tables[b])), {}
        if a not in owners and b not in owners:
            factors[f"fan-outs {between} {pair}"] = 1.0
        for filtered, other in ((a, b), (b, a)):
            if other not in owners or not (between or words[other]):
                factors |= _named(f"fan-out {between} {tables[other]} under", words[filtered])
        for (x, p), (y, q) in product(words[a].items(), words[b].items()):
            if x.split()[0] == y.split()[0]:
                factors[f"both {between} {sorted((x, y))}"] = p * q
        if words[a] and words[b]:
            factors |= dict.fromkeys((f"overlap {between}", f"overlap {pair}"), max(selectivity[a], selectivity[b]))
        return Term(0.0, factors, 1 << a | 1 << b)

    keys = (term for each in classes for term in joined(*each))
    pairs = (together(*pair) for pair in _near_pairs(graph))
    return [term for term in (*map(alone, graph.indexes), *keys, *pairs) if term.factors]


def _named(prefix: str, words: Factors) -> Factors:
    return {f"{prefix} {word}": value for word, value in words.items()}


def _near_pairs(graph: JoinGraph) -> Iterator[tuple[int, int, int]]:
    """Each pair of relations with at most two others between them, and how many."""
    for a, b in combinations(graph.indexes, 2):
        reached = 1 << a
        for between in range(3):
            reached |= graph.neighbours(reached)
            if reached >> b & 1:
                yield a, b, between
                break
