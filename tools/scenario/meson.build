tools_sources += files('check.cpp', 'template.cpp')
tools_sources += embed.process(
  'template/instruction.md',
  'template/setup/setup.sh',
  'template/solution/solve.sh',
  'template/task.toml',
  'template/tests/test.sh',
  'template/wrong/sort-as-text.sh',
)
