"""Random values, aggregates and conditions over the columns of the shop's database. None has a subquery or raises."""

import random
from collections.abc import Collection
from typing import NamedTuple

from harness.application_schema import TABLES, TYPES

KEYS = tuple(TABLES)
SMALL = ("smallint", "int")
EXACT = (*SMALL, "bigint", "decimal")
TEXTS = ("text", "varchar", "char")
TIMES = ("date", "timestamp", "timestamptz")
_FAMILIES = ((*EXACT, "numeric", "float"), TEXTS, TIMES)


class Value(NamedTuple):
    sql: str
    kind: str

    @property
    def shown(self) -> "Value":
        """Which of 1.0 and 1.00 stands for both is open, so outputs hold them as text."""
        is_cast = self.kind in ("numeric", "timestamptz")
        return Value(f"CAST({self.sql} AS text)", "printed") if is_cast else self


Scope = list[Value]


class Expressions:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)

    def column(self, scope: Scope, kinds: Collection[str] = ()) -> Value:
        """One of those kinds, or else a constant."""
        found = [column for column in scope if not kinds or column.kind in kinds]
        return self.rng.choice(found) if found else Value("(1 + 0)", "int")

    def comparable(self, scope: Scope, value: Value) -> str:
        kinds = next((family for family in _FAMILIES if value.kind in family), (value.kind,))
        found = [column.sql for column in scope if column.kind in kinds and column != value]
        return self.rng.choice(found) if found else self.constant(value)

    def constant(self, value: Value) -> str:
        if value.kind in TYPES:
            return self.rng.choice(TYPES[value.kind][1])
        return "'1'" if value.kind == "printed" else str(self.rng.randint(1, 5))

    def value(self, scope: Scope) -> Value:
        if self.chance(0.85):
            return self.column(scope).shown
        small = self.column(scope, SMALL).sql
        forms = f"coalesce({small}, 7)", f"{small} + 1", f"CASE WHEN {self.filter(scope)} THEN 1 ELSE 0 END"
        return Value(self.pick(*forms, self.guarded_cast(scope)), "int")

    def guarded_cast(self, scope: Scope) -> str:
        code = self.column(scope, ["digits"])
        return f"CASE WHEN {code.sql} <> 'x' THEN CAST({code.sql} AS int) END" if code.kind == "digits" else "(1 + 1)"

    def aggregate(self, scope: Scope) -> Value:
        any_, number, small = self.column(scope), self.column(scope, EXACT).sql, self.column(scope, SMALL).sql
        ordered = self.column(scope, (*EXACT, *KEYS, "text", "date", "timestamp"))
        key, test = self.column(scope, KEYS).sql, self.filter(scope)
        call, kind = self.pick(
            *[("count(*)", "bigint")] * 3,
            (f"count({any_.sql})", "bigint"),
            (f"count(DISTINCT {self.pick(any_.sql, key, key)})", "bigint"),
            (f"count(DISTINCT {key})", "bigint"),
            *[(f"{self.pick('min', 'max')}({ordered.sql})", ordered.kind)] * 3,
            *[(f"sum({small})", "bigint")] * 2,
            (f"sum({number})", "total"),
            (f"sum({small} * (1 - {self.column(scope, ['decimal']).sql}))", "total"),
            (f"sum(CASE WHEN {test} THEN {small} ELSE {self.pick('0', '1', 'NULL')} END)", "bigint"),
            (f"sum(coalesce({small}, 2) + {self.column(scope, SMALL).sql})", "bigint"),
            (f"{self.pick('bool_or', 'bool_and')}({test})", "bool"),
            self.pick((f"avg({small})", "total"), (f"sum(DISTINCT {small})", "bigint")),
        )
        call += f" FILTER (WHERE {self.filter(scope)})" * self.chance(0.12)
        return Value(f"coalesce({call}, 0)" if kind == "bigint" and self.chance(0.2) else call, kind)

    def filter(self, scope: Scope) -> str:
        column = self.column(scope)
        if column.kind in TIMES and self.chance(0.7):
            return self.time_filter(column)
        return self.comparison(column) if self.chance(0.6) else self.disguised(scope, column)

    def comparison(self, value: Value) -> str:
        a, b = self.constant(value), self.constant(value)
        tests = [f"{self.operator()} {a}"] * 5 + [f"IN ({a}, {b})", f"NOT IN ({a}, {b})", "IS NULL", "IS NOT NULL"]
        if value.kind == "bool":
            tests = ["", "= true", "= false", "IS TRUE", "IS NOT TRUE", "IS NOT FALSE"]
        elif value.kind in KEYS:
            tests += [f"BETWEEN {a} AND 9", "< 8"]
        return f"{value.sql} {self.pick(*tests)}"

    def disguised(self, scope: Scope, column: Value) -> str:
        """A condition in a form that no index serves."""
        a, other, constant = column.sql, self.comparable(scope, column), self.constant(column)
        p, q, r = (self.comparison(self.column(scope)) for _ in range(3))
        parameter, truth = self.pick(constant, constant, "NULL"), self.pick("true", "false", "NULL", r)
        return self.pick(
            f"coalesce({a}, {self.pick(other, self.constant(column))}) {self.operator()} {constant}",
            f"coalesce({a}, {self.constant(column)}) {self.operator()} {other}",
            f"{a} = coalesce({parameter}, {a})",
            f"coalesce({p}, {truth})",
            f"CASE WHEN {p} THEN {q} ELSE {truth} END",
            f"CASE WHEN {p} THEN {truth} WHEN {q} THEN true END",
            f"CASE WHEN {p} THEN 1 WHEN {q} THEN 2 {self.pick('', 'ELSE 0', 'ELSE 1')} END {self.operator()} 1",
            f"CASE WHEN {p} THEN {a} ELSE {other} END {self.operator()} {constant}",
            f"{self.guarded_cast(scope)} {self.operator()} 2",
            f"{a} IS {self.pick('', 'NOT ')}DISTINCT FROM {self.pick(parameter, other)}",
            f"({a} = {self.pick(constant, other)} OR {a} IS NULL)",
            f"({parameter} IS NULL OR {a} = {parameter})",
            f"({p} OR {q})",
            f"NOT ({p} {self.pick('OR', 'AND')} {q})",
            self.wrapped(p),
        )

    def time_filter(self, column: Value) -> str:
        a, operator = column.sql, self.operator()
        day = self.pick("DATE ", "DATE ", "") + self.rng.choice(TYPES["date"][1])
        moment = self.pick(day, "TIMESTAMP " + self.rng.choice(TYPES["timestamp"][1]))
        as_date = self.pick(f"date({a})", f"{a}::date", f"CAST({a} AS date)")
        return self.pick(
            f"{as_date} {operator} {self.pick(day, moment)}",
            f"{as_date} BETWEEN '2024-01-01' AND {day}",
            f"date_trunc('{self.pick('day', 'month', 'year')}', {a}) {operator} {moment}",
            f"extract(year FROM {a}) {operator} {self.pick(2023, 2024, 2024, 2024.5)}",
            f"extract(month FROM {a}) {operator} 1",
        )

    def wrapped(self, test: str) -> str:
        endings = "= true", "= true", "= false", "<> true", "IS TRUE", "IS NOT TRUE", "IS FALSE", "IS NOT FALSE"
        return self.pick(f"NOT (NOT ({test}))", f"NOT ({test})", *(f"(({test}) {ending})" for ending in endings))

    def loose_link(self, ours: Scope, theirs: Scope, a: Value, b: Value) -> str:
        """Nearly the equality of `a` and `b`."""
        equal, own = f"{a.sql} = {b.sql}", self.column(ours)
        return self.pick(
            f"({equal} OR {self.comparable(ours, a)} = {b.sql})",
            f"({equal} OR {a.sql} = {self.comparable(theirs, b)})",
            f"({equal} OR {self.pick(a, b).sql} IS NULL)",
            f"({equal} OR {a.sql} IS NULL AND {b.sql} IS NULL)",
            f"({equal} AND {self.filter(ours)} OR {equal} AND {self.filter(theirs)})",
            f"({equal} OR {self.filter(ours)} AND {self.filter(theirs)})",
            f"{a.sql} IS NOT DISTINCT FROM {b.sql}",
            f"coalesce({a.sql}, {self.comparable(ours, a)}) = {b.sql}",
            f"{a.sql} {self.pick('<', '>=')} {b.sql}",
            f"{equal} AND {own.sql} {self.operator()} {self.comparable(theirs, own)}",
            f"{own.sql} = {self.comparable(theirs, own)}",
        )

    def order(self, first: list[Value], outputs: list[Value]) -> str:
        """Rows that tie under it have the same outputs."""
        keys = dict.fromkeys(value.sql for value in (*first, *outputs))
        directions = "", "", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"
        return "ORDER BY " + ", ".join(key + self.pick(*directions) for key in keys)

    def limit(self) -> str:
        return f"LIMIT {self.pick(1, 2, 3, 5, 8)}{self.pick('', '', '', ' OFFSET 1', ' OFFSET 3')}"

    def operator(self) -> str:
        return self.pick("=", "=", "=", "<>", "<", "<=", ">", ">=", ">=")

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *options):
        return self.rng.choice(options)
