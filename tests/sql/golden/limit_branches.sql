-- case: UNION ALL with an offset
-- ordered: yes
-- fires: limit_branches
SELECT id FROM cart UNION ALL SELECT cart_id FROM sticker ORDER BY 1 LIMIT 4 OFFSET 2;
-- gives
(
  SELECT cart.id
  FROM cart
  ORDER BY cart.id
  LIMIT LEAST(CAST(4 AS bigint), 1000000000000000000) + LEAST(CAST(2 AS bigint), 1000000000000000000)
)
UNION ALL
(
  SELECT sticker.cart_id
  FROM sticker
  ORDER BY sticker.cart_id
  LIMIT LEAST(CAST(4 AS bigint), 1000000000000000000) + LEAST(CAST(2 AS bigint), 1000000000000000000)
)
ORDER BY 1
LIMIT 4 OFFSET 2;

-- case: UNION makes each branch distinct first
-- ordered: yes
-- fires: limit_branches
SELECT buyer_id FROM cart UNION SELECT cart_id + 2 FROM sticker ORDER BY 1 LIMIT 3;
-- gives
(
  SELECT DISTINCT cart.buyer_id
  FROM cart
  ORDER BY cart.buyer_id
  LIMIT 3
)
UNION
(
  SELECT DISTINCT sticker.cart_id + 2
  FROM sticker
  ORDER BY 1
  LIMIT 3
)
ORDER BY 1
LIMIT 3;

-- case: EXCEPT
-- ordered: yes
-- does not fire: limit_branches
SELECT id FROM cart EXCEPT SELECT cart_id FROM sticker ORDER BY 1 LIMIT 3;
