"""Binds a select list."""

from dataclasses import replace

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.expressions import Expressions
from joinwise.sql.hazards import is_strict
from joinwise.sql.model import Output
from joinwise.sql.scope import Named, Scope


def bind_outputs(items: list[exp.Expr], expressions: Expressions) -> tuple[list[Output], Scope]:
    """The outputs, and the scope in which the other clauses see their aliases."""
    binder, outputs = expressions.binder, []
    for item in items:
        if isinstance(item, exp.Star | exp.Column) and item.is_star:
            outputs += _star(item, expressions)
            continue
        value = item.unalias()
        text, name = expressions.text(value), None
        if isinstance(item, exp.Alias | exp.Column):
            name = binder.name(item.args["alias"] if isinstance(item, exp.Alias) else item.this)
        else:
            binder.fix_slots(item)  # some engines name such a column by its text, constants included
        outputs.append(Output(text, name, not text.ref and is_strict(value, expressions.column)))
        if name and isinstance(item, exp.Alias) and binder.dialect.has_lateral_aliases:
            scope = expressions.scope
            expressions = expressions.within(replace(scope, aliases={**scope.aliases, binder.key(name): text.atom}))
    return outputs, expressions.scope


def _star(item: exp.Star | exp.Column, expressions: Expressions) -> list[Output]:
    binder, names = expressions.binder, expressions.scope.names
    star, columns = item, names.columns
    if isinstance(item, exp.Column):
        relation = expressions.scope.relation([binder.key(part) for part in item.parts[:-1]])
        if not relation:
            raise Unsupported("a * is not a plain list of columns")
        star, columns = item.this, relation.columns
    if any(value and option not in ("except_", "replace", "rename") for option, value in star.args.items()):
        raise Unsupported("a * is not a plain list of columns")

    def only(name: exp.Expr) -> Named:
        """Where a name is repeated, DuckDB treats each of these options differently."""
        found = [column for column in columns if column.key == binder.key(name.name)]
        if isinstance(name, exp.Column) and name.table:
            found = [column for column in found if column.text == expressions.column(name)]
        if len(found) != 1:
            raise Unsupported(f"* has more than one {name.name}")
        return found[0]

    outputs = {id(column): Output(column.text, column.name) for column in columns}
    for each in star.args.get("replace") or ():
        outputs[id(only(each.args["alias"]))] = Output(expressions.text(each.this), each.alias)
    for each in star.args.get("rename") or ():
        outputs[id(only(each.this))].name = each.alias
    for each in star.args.get("except_") or ():
        del outputs[id(only(each))]
    return list(outputs.values())
