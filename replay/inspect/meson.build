replay_sources += files(
  'bundle.cpp',
  'copy_out.cpp',
  'paced_console.cpp',
  'raw_terminal.cpp',
  'screen_filter.cpp',
  'shell.cpp',
)
