-- The tables that a trace of format 2 has beside those of schema.sql. New columns come last.

CREATE TABLE model_calls (
  step INTEGER, api, model, status INTEGER,
  input_tokens INTEGER, output_tokens INTEGER, wall_ns INTEGER,
  cached_tokens INTEGER, cache_write_tokens INTEGER
);

CREATE TABLE findings (step INTEGER, rule, message, effect TEXT);

CREATE TABLE signature (
  armored TEXT NOT NULL  -- OpenSSH's signature of the chain's head; an unsigned trace has no row
);
