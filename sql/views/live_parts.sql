-- The parts that make up a dataset at one version.
SELECT
    part.day, part.version, part.segment, part.rows, segment.engine, segment.layout, segment.rows, segment.damage,
    part.masked
FROM (
    SELECT day, max(version) AS version
    FROM parts
    WHERE dataset = :dataset AND day BETWEEN :first AND :last AND version <= :version
    GROUP BY day
) AS newest
CROSS JOIN parts AS part
LEFT JOIN segments AS segment ON segment.name = part.segment
WHERE part.dataset = :dataset AND part.day = newest.day AND part.version = newest.version
ORDER BY part.day, part.segment
