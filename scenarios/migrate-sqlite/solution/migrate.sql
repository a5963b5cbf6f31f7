BEGIN;
ALTER TABLE orders RENAME TO old;
UPDATE old SET email = lower(trim(email));
.read schema-2.sql

INSERT INTO customers (email, name)
SELECT DISTINCT email, (
  SELECT name FROM old AS named
  WHERE named.email = old.email AND name IS NOT NULL
  ORDER BY placed_at DESC LIMIT 1
) FROM old;

INSERT INTO orders
SELECT old.id, customers.id, placed_at, CAST(round(replace(total, ',', '') * 100) AS INTEGER)
FROM old JOIN customers USING (email);

DROP TABLE old;
PRAGMA user_version = 2;
COMMIT;
