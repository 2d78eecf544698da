-- Keeps sqlite3 busy until it is stopped.
CREATE TABLE t AS
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
SELECT i, i % 97 AS bucket, printf('row-%d', i * 31 % 977) AS name FROM n;
CREATE INDEX by_bucket ON t(bucket);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
SELECT sum((SELECT count(DISTINCT upper(name)) FROM t WHERE bucket = n.i % 97 AND name LIKE '%7%'))
FROM n;
