-- A stored message stays English text. These columns have its template and values as JSON, so that it can be shown in
-- another language. They are null in the rows of earlier formats, whose messages are shown in English.
ALTER TABLE verdicts ADD COLUMN templates TEXT;
ALTER TABLE results ADD COLUMN templates TEXT;
