-- +goose Up
-- Earlier waits all ended in an offer, and the rest wasn't noted.
ALTER TABLE waits ADD COLUMN outcome    TEXT    NOT NULL DEFAULT 'offered';
ALTER TABLE waits ADD COLUMN selector   TEXT    NOT NULL DEFAULT ''; -- empty if not known
ALTER TABLE waits ADD COLUMN position   INTEGER NOT NULL DEFAULT 0;  -- on joining; 0 if not known
ALTER TABLE waits ADD COLUMN unattended INTEGER;                     -- 1 for a queued run; NULL if not known

-- A report still reads nothing but the index.
DROP INDEX waits_by_time;
CREATE INDEX waits_by_time ON waits (at, outcome, ms, person);
