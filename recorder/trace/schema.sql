-- The tables that every format has. Each format adds those of its own file.

CREATE TABLE records (
  id INTEGER PRIMARY KEY,  -- from 0, without gaps
  step INTEGER NOT NULL,
  kind TEXT NOT NULL,
  chain BLOB NOT NULL,     -- SHA-256 of the last record's chain and this record, uncompressed
  data BLOB NOT NULL       -- one zstd frame
);

CREATE INDEX records_by_step ON records (step, kind);

CREATE TABLE late_returns (
  seq INTEGER PRIMARY KEY,  -- a call that returned in a later block than it began in
  data BLOB NOT NULL        -- a SyscallBlock with just that return, in one zstd frame
);

CREATE TABLE episode (
  scenario, instruction, agent, backend, seed, date, image, io,
  outcome, reward, end_reason, error
);

CREATE TABLE steps (
  step INTEGER PRIMARY KEY,
  parent INTEGER, kind TEXT, tool TEXT, exit_code INTEGER, ending TEXT, timed_out INTEGER,
  stdout_bytes INTEGER, stderr_bytes INTEGER, truncated INTEGER,
  syscalls INTEGER, started_ns INTEGER, guest_ns INTEGER, cpu_ns INTEGER, wall_ns INTEGER,
  state_digest TEXT,
  path, intent, command, stderr, stdout  -- last, because SQLite reads a row from its start
);

CREATE TABLE processes (
  id INTEGER PRIMARY KEY,
  parent_id INTEGER, pid INTEGER, parent_pid INTEGER,
  step INTEGER, started_ns INTEGER,
  comm, executable, command,
  end_step INTEGER, ended_ns INTEGER, exit_code INTEGER
);

CREATE TABLE file_changes (
  step INTEGER, path, change TEXT, type TEXT, mode INTEGER, size_bytes INTEGER
);

CREATE TABLE messages (step INTEGER, role TEXT, text);
