harness_needs += dependency('tomlplusplus', include_type: 'system')
harness_sources += files(
  'downloads.cpp',
  'scenario.cpp',
  'spelling.cpp',
  'task_folder.cpp',
  'task_settings.cpp',
  'toml_table.cpp',
)
