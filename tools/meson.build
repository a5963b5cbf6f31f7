tools_sources = files('cli/command.cpp', 'cli/main.cpp', 'cli/terminal.cpp')
tools_sources += files(
  'commands/export.cpp',
  'commands/image.cpp',
  'commands/mcp.cpp',
  'commands/scenario.cpp',
  'commands/sql.cpp',
)

subdir('query')
subdir('export')
