sources = files(
  'api_files.cpp',
  'downloads.cpp',
  'network_keys.cpp',
  'scenario.cpp',
  'spelling.cpp',
  'task_folder.cpp',
  'task_settings.cpp',
  'template.cpp',
)
sources += embed.process(
  'template/instruction.md',
  'template/setup/setup.sh',
  'template/solution/solve.sh',
  'template/task.toml',
  'template/tests/test.sh',
  'template/wrong/sort-as-text.sh',
)
