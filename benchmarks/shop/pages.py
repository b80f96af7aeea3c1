"""Request 200 of the shop's pages through Django's test client: python -m benchmarks.shop.pages SEED

It prints JSON: a digest of each page, and for each text of SQL its calls and the seconds that they were waited for.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from random import Random
from time import perf_counter

from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client

from benchmarks import shop
from benchmarks.shop.data import OFFERS, ORDERS, PARTNERS, PRODUCTS, RANGES, STAFF, USERS, WORDS

_PAGES = {  # with how often each is requested
    "shopper": {
        "/catalogue/product_{product}/": 40,
        "/catalogue/product_{product}/reviews/": 10,
        "/search/?q={word}": 10,
        "/catalogue/ranges/range{range}/": 14,
        "/offers/": 4,
        "/offers/offer{offer}/": 8,
        "/basket/": 14,
        "/accounts/orders/": 10,
    },
    "staff": {
        "/dashboard/": 4,
        "/dashboard/orders/": 6,
        "/dashboard/orders/statistics/": 2,
        "/dashboard/orders/{order}/": 10,
        "/dashboard/orders/?order_number=&name={word}": 5,
        "/dashboard/orders/?order_number=&product_title={word}": 5,
        "/dashboard/orders/?order_number=&partner_sku=SKU{product}": 4,
        "/dashboard/catalogue/": 6,
        "/dashboard/catalogue/?title={word}": 6,
        "/dashboard/users/": 4,
        "/dashboard/users/?search=&name={word}": 5,
        "/dashboard/users/{user}/": 5,
        "/dashboard/reviews/": 3,
        "/dashboard/reviews/?keyword={word}": 3,
        "/dashboard/ranges/{range}/products/": 4,
    },
    "partner": {"/dashboard/": 4, "/dashboard/orders/": 7, "/dashboard/catalogue/": 7},
}
# A CSRF token, the time of the request, and an hour on the dashboard's chart.
_TOKEN_OR_TIME = re.compile(rb'\b[A-Za-z0-9]{64}\b|<meta name="created".*|<em>(\d+ [ap]\.m\.|noon|midnight)</em>')


def visits(random: Random) -> list[tuple[int, str]]:
    """Each has a user and a path."""

    def skewed(count: int) -> int:
        return 1 + int(count * random.random() ** 2)

    def visit(visitor: str, path: str) -> tuple[int, str]:
        users = {"shopper": skewed(USERS // 2), "staff": STAFF, "partner": STAFF - random.randint(1, PARTNERS)}
        return users[visitor], path.format(
            product=skewed(PRODUCTS),
            user=skewed(USERS),
            word=random.choice(WORDS),
            range=random.randint(1, RANGES),
            offer=random.randint(1, OFFERS),
            order=100_000 + random.randint(1, ORDERS),
        )

    chosen = [visit(who, path) for who, pages in _PAGES.items() for path, times in pages.items() for _ in range(times)]
    return random.sample(chosen, len(chosen))


def main() -> None:
    shop.start()
    calls, waits, digests = Counter[str](), Counter[str](), []

    def timed(execute: Callable[..., object], sql: str, *arguments: object) -> object:
        started = perf_counter()
        result = execute(sql, *arguments)
        calls[sql] += 1
        waits[sql] += perf_counter() - started
        return result

    for user, path in visits(Random(int(sys.argv[1]))):
        client = Client()
        with connection.execute_wrapper(timed):
            client.force_login(get_user_model().objects.get(pk=user))
            response = client.get(path)
        if response.status_code != 200:
            raise SystemExit(f"{path} gave status {response.status_code}")
        digests.append([path, sha256(_TOKEN_OR_TIME.sub(b"", response.content)).hexdigest()])
    print(json.dumps({"pages": digests, "calls": calls, "waits": waits}))


if __name__ == "__main__":
    main()
