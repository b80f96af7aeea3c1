"""Create the shop's tables and fill them: python -m benchmarks.shop.data

Words, customers, products and partners are skewed, so that those with low numbers are the common ones.
"""

from itertools import product

from django.apps import apps
from django.core.management import call_command
from django.db import connection

from benchmarks import shop

PRODUCTS, VARIANTS, USERS, ORDERS, PARTNERS, RANGES = 40_000, 12_000, 50_000, 150_000, 40, 30
OFFERS, STAFF = 3, USERS  # the last user is on the staff, and those just before work for the partners
WORDS = list(map("".join, product(*["ba ce di fo gu ha ke li mo nu pa ri so".split()] * 3)))

_ALL_PRODUCTS, _CLASSES, _CATEGORIES, _BASKETS = PRODUCTS + VARIANTS, 60, 200, 80_000
_PARENTS = VARIANTS // 3


def _skewed(count: int) -> str:
    return f"(1 + floor({count} * random() ^ 3)::int)"


def _words(count: int) -> str:
    word = f"('{{{','.join(WORDS)}}}'::text[])[{_skewed(len(WORDS))}]"
    return " || ' ' || ".join([word] * count)


def _insert(model: str, source: int | str, **columns: object) -> None:
    """A row for each `n` up to a number, or for each row of a FROM clause. Other columns get Django's defaults."""
    meta = apps.get_model(model)._meta
    others = [each for each in meta.concrete_fields if each.column not in columns and each is not meta.auto_field]
    defaults = {each.column: "now" if each.column.startswith("date_") else each.get_default() for each in others}
    names = ", ".join(f'"{name}"' for name in (*columns, *defaults))
    values = ", ".join([*map(str, columns.values()), *["%s"] * len(defaults)])
    rows = f"generate_series(1, {source}) n" if isinstance(source, int) else source
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {meta.db_table} ({names}) SELECT {values} FROM {rows} ON CONFLICT DO NOTHING",
            [*defaults.values()],
        )


def _people() -> None:
    names = {"first_name": _words(1), "last_name": _words(1), "email": f"{_words(1)} || n || '@example.com'"}
    roles = {"is_staff": f"n = {STAFF}", "is_superuser": f"n = {STAFF}"}
    _insert("auth.User", USERS, username="'user' || n", date_joined=_past(USERS), **names, **roles)
    _insert("partner.Partner", PARTNERS, code="'partner' || n", name="'Partner ' || n")
    _insert("partner.Partner_users", PARTNERS, partner_id="n", user_id=f"{STAFF} - n")
    access = "partner_partner_users, auth_permission p WHERE codename = 'dashboard_access'"
    _insert("auth.User_user_permissions", access, user_id="user_id", permission_id="p.id")


def _catalogue() -> None:
    _insert("catalogue.ProductClass", _CLASSES, name="'Class ' || n", slug="'class' || n")
    # Ten roots with 19 children each. A path has four characters for each level.
    path = "to_char(1 + (n - 1) / 20, 'FM0000') || CASE WHEN mod(n, 20) = 1 THEN '' ELSE to_char(n, 'FM0000') END"
    tree = {"path": path, "depth": "2 - (mod(n, 20) = 1)::int", "numchild": "19 * (mod(n, 20) = 1)::int"}
    _insert("catalogue.Category", _CATEGORIES, name=_words(2), slug="'category' || n", **tree)
    _insert(
        "catalogue.Product",
        _ALL_PRODUCTS,
        structure=f"CASE WHEN n > {PRODUCTS} THEN 'child' WHEN n > {PRODUCTS - _PARENTS} THEN 'parent' "
        "ELSE 'standalone' END",
        parent_id=f"CASE WHEN n > {PRODUCTS} THEN {PRODUCTS} - mod(n, {_PARENTS}) END",
        product_class_id=f"CASE WHEN n <= {PRODUCTS} THEN {_skewed(_CLASSES)} END",
        upc="9780000000 + n",
        title=_words(3),
        slug="'product'",
        description=_words(30),
        date_created=_past(_ALL_PRODUCTS),
        date_updated=_past(_ALL_PRODUCTS),
    )
    _insert("catalogue.ProductCategory", 60_000, product_id=f"1 + mod(n, {PRODUCTS})", category_id=_skewed(_CATEGORIES))
    _insert(
        "partner.StockRecord",
        "catalogue_product WHERE structure <> 'parent' ORDER BY id",
        product_id="id",
        partner_id=_skewed(PARTNERS),
        partner_sku="'SKU' || id",
        price="5 + mod(id, 90)",
        num_in_stock="mod(id, 50)",
    )
    _insert(
        "reviews.ProductReview",
        100_000,
        product_id=_skewed(PRODUCTS),
        user_id=_skewed(USERS),
        score="1 + mod(n, 5)",
        status="(mod(n, 10) > 0)::int",
        title=_words(3),
        body=_words(20),
        delta_votes="n",
        date_created=_past(100_000),
    )


def _offers() -> None:
    _insert("offer.Range", RANGES, name="'Range ' || n", slug="'range' || n", is_public=True)
    chosen = {"range_id": f"1 + mod(n, {RANGES})", "product_id": _skewed(PRODUCTS), "display_order": "n"}
    _insert("offer.RangeProduct", 6_000, **chosen)
    _insert("offer.Range_classes", RANGES // 3, range_id="3 * n", productclass_id=f"{_CLASSES} - n")
    _insert("offer.Range_included_categories", RANGES // 3, range_id="3 * n - 1", category_id=f"{_CATEGORIES} - n")
    _insert("offer.Condition", OFFERS, range_id="n", type="'Count'", value=2)
    _insert("offer.Benefit", OFFERS, range_id="n", type="'Percentage'", value=10)
    _insert(
        "offer.ConditionalOffer", OFFERS, name="'Offer ' || n", slug="'offer' || n", condition_id="n", benefit_id="n"
    )


def _lines(count: int, owners: int) -> str:
    """A FROM clause with a stock record `s` and its product `p`, for each line of an order or a basket."""
    return (
        f"(SELECT n, 1 + mod(n, {owners}) AS owner, {_skewed(_ALL_PRODUCTS - _PARENTS)} AS record "
        f"FROM generate_series(1, {count}) n) line JOIN partner_stockrecord s ON s.id = record "
        "JOIN catalogue_product p ON p.id = s.product_id ORDER BY owner, n"
    )


def _sales() -> None:
    _insert("address.Country", 1, iso_3166_1_a2="'GB'", printable_name="'United Kingdom'")
    address = {"first_name": _words(1), "last_name": _words(1), "line1": _words(2), "country_id": "'GB'"}
    _insert("order.ShippingAddress", ORDERS, **address)
    _insert(
        "order.Order",
        ORDERS,
        number="100000 + n",
        site_id=1,
        user_id=_skewed(USERS),
        shipping_address_id="n",
        total_incl_tax="10 + mod(n, 200)",
        total_excl_tax="10 + mod(n, 200)",
        status=f"(ARRAY['Complete', 'Shipped', 'Pending', 'Cancelled'])[{_skewed(4)}]",
        date_placed=_past(ORDERS),
    )
    stock = {"stockrecord_id": "s.id", "product_id": "p.id"}
    kinds = ("line_price", "line_price_before_discounts", "unit_price")
    prices = {f"{kind}_{tax}_tax": "price" for kind in kinds for tax in ("incl", "excl")}
    copied = {name: name for name in ("partner_id", "partner_sku", "title", "upc")}
    _insert("order.Line", _lines(390_000, ORDERS), order_id="owner", num_allocated=0, **stock, **prices, **copied)
    status = f"CASE WHEN n <= {USERS // 2} THEN 'Open' ELSE 'Submitted' END"
    _insert("basket.Basket", _BASKETS, owner_id=f"1 + mod(n, {USERS})", status=status, date_created=_past(_BASKETS))
    reference = "p.id || '_' || s.id"
    _insert("basket.Line", _lines(2 * _BASKETS, _BASKETS), basket_id="owner", line_reference=reference, **stock)
    _insert("analytics.UserRecord", USERS, user_id="n", num_orders=_skewed(50))
    _insert("analytics.ProductRecord", PRODUCTS, product_id="n", num_views=_skewed(5_000))


def _past(count: int) -> str:
    """Spread over two years, which end more than a day ago so that no page changes during a run."""
    return f"current_date - interval '2 days' - ({count} - n) * interval '730 days' / {count}"


def main() -> None:
    shop.start()
    call_command("migrate", verbosity=0)
    with connection.cursor() as cursor:
        cursor.execute("SELECT setseed(0)")
        for fill in (_people, _catalogue, _offers, _sales):
            fill()
        cursor.execute("VACUUM ANALYZE")


if __name__ == "__main__":
    main()
