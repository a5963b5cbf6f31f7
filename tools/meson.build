tools_sources = files(
  'cli/command.cpp',
  'cli/episode_options.cpp',
  'cli/failure.cpp',
  'cli/main.cpp',
  'cli/terminal.cpp',
  'cli/trace_paths.cpp',
  'commands/batch.cpp',
  'commands/doctor.cpp',
  'commands/export.cpp',
  'commands/fidelity.cpp',
  'commands/image.cpp',
  'commands/mcp.cpp',
  'commands/replay.cpp',
  'commands/run.cpp',
  'commands/scenario.cpp',
  'commands/score.cpp',
  'commands/show.cpp',
  'commands/sql.cpp',
  'commands/verify.cpp',
)

subdir('export')
subdir('mcp')
subdir('query')
subdir('report')
subdir('scenario')
subdir('scores')
