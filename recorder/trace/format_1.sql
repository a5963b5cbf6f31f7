-- The tables that a trace of format 1 has beside those of schema.sql.

CREATE TABLE model_calls (
  step INTEGER, api, model, status INTEGER,
  input_tokens INTEGER, output_tokens INTEGER, wall_ns INTEGER
);

CREATE TABLE findings (step INTEGER, rule, message);
