sources = files(
  'api_files.cpp',
  'downloads.cpp',
  'network_keys.cpp',
  'scenario.cpp',
  'spelling.cpp',
  'task_folder.cpp',
  'task_settings.cpp',
)
