-- A row for each row that came or went, and for each cell that changed.
WITH paired AS (
    SELECT old AS old, new AS new, coalesce(new._key, old._key) AS owner,
        CASE WHEN old._key IS NULL THEN 'added' WHEN new._key IS NULL THEN 'removed' ELSE 'changed' END AS change
    FROM (SELECT {key} AS _key, {columns} FROM ({old})) AS old
    FULL JOIN (SELECT {key} AS _key, {columns} FROM ({new})) AS new ON {same_key}
    WHERE old IS DISTINCT FROM new
)
SELECT owner.*, change, NULL::VARCHAR AS "column", {old_row} AS before, {new_row} AS after, NULL::DOUBLE AS size
FROM paired
WHERE change != 'changed'
UNION ALL
SELECT owner.*, change, cell.*
FROM (SELECT owner, change, unnest([{cells}]) AS cell FROM paired WHERE change = 'changed')
WHERE cell IS NOT NULL
