CREATE SCHEMA IF NOT EXISTS stock_assets;

-- One row: the format version, and the home whose catalog this is.
CREATE TABLE home (format BIGINT NOT NULL, path TEXT);
INSERT INTO home VALUES (0, NULL);

-- The two functions of SQLite's that the queries use. JSON here cannot hold a null character.
CREATE FUNCTION json_extract(document TEXT, path TEXT) RETURNS TEXT LANGUAGE sql IMMUTABLE
    RETURN jsonb_path_query_first(replace(document, '\u0000', '\ufffd')::JSONB, path::JSONPATH) #>> '{}';
CREATE FUNCTION with_comma(list TEXT, item TEXT) RETURNS TEXT LANGUAGE sql IMMUTABLE STRICT RETURN list || ',' || item;
CREATE AGGREGATE group_concat(TEXT) (SFUNC = with_comma, STYPE = TEXT);
