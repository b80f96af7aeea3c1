"""Finds the SELECTs that Spark reads otherwise than the binder would, so that they are left as written."""

from collections.abc import Iterator

from sqlglot import exp


def misread_selects(tree: exp.Expr, text: str) -> Iterator[tuple[exp.Select, str]]:
    return ((select, reason) for select in tree.find_all(exp.Select) for reason in _differences(select, text))


def _differences(select: exp.Select, text: str) -> Iterator[str]:
    sees_outside = _may_be_correlated(select)
    if _joins_across_comma(select, text, sees_outside):
        yield "a comma before a JOIN"
    aliases = {
        item.alias.lower()
        for item in select.expressions
        if isinstance(item, exp.Alias) and not (_is_bare(item.this) and item.this.name.lower() == item.alias.lower())
    }
    order = select.args.get("order")
    # Inside a sort key, an output's name comes before an input's.
    if any(
        _names(key.this) & aliases for key in (order.expressions if order else ()) if not _is_bare(key.this.unnest())
    ):
        yield "an alias inside a sort key"
    # In these clauses, an alias comes after the inputs but before an outer query's columns.
    if sees_outside:
        late = [select.args[name] for name in ("group", "having", "qualify") if select.args.get(name)]
        reads_alias = any(_names(each) & aliases for each in late)
        earlier: set[str] = set()
        for item in select.expressions:
            reads_alias |= bool(_names(item) & earlier)
            earlier |= {item.alias.lower()} & aliases
        if reads_alias:
            yield "an alias that could be an outer column"
    own = select.walk(prune=lambda node: node is not select and isinstance(node, exp.Select))
    if any(map(_names_fields, own)):
        yield "a struct that takes names from its columns"


def _may_be_correlated(select: exp.Select) -> bool:
    node: exp.Expr = select
    while parent := node.parent:
        if isinstance(parent, exp.Lateral) or node.arg_key == "on":
            return True
        if isinstance(parent, exp.Select) and node.arg_key not in ("from_", "joins", "with_"):
            return True
        node = parent
    return False


def _joins_across_comma(select: exp.Select, text: str, sees_outside: bool) -> bool:
    """By default `a, b RIGHT JOIN c` is `(a, b) RIGHT JOIN c`, and the names in any ON may be a's."""
    source = select.args.get("from_")
    pending = [*((source.this.args.get("joins") or ()) if source else ()), *(select.args.get("joins") or ())]
    is_after_comma = False
    while pending:
        join = pending.pop(0)
        pending[:0] = join.this.args.get("joins") or ()
        if "span" in join.meta and text[join.meta["span"][0]] == ",":
            is_after_comma = True
        elif is_after_comma and (
            sees_outside or join.side in ("RIGHT", "FULL") or join.method or join.args.get("using")
        ):
            return True
    return False


def _names_fields(node: exp.Expr) -> bool:
    """A rewrite may rename a column, and to_json or a field's name would show that."""
    is_value = isinstance(node, exp.Tuple) and isinstance(node.parent, exp.Anonymous | exp.Alias | exp.Select | exp.Dot)
    is_struct = is_value or node.meta_get("call") in ("struct", "arrays_zip")
    return is_struct and any(isinstance(each.unnest(), exp.Column) for each in node.iter_expressions())


def _is_bare(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and not node.table


def _names(node: exp.Expr) -> set[str]:
    """The first part of each path, which is a column unless it is a relation."""
    return {column.parts[0].name.lower() for column in node.find_all(exp.Column)}
