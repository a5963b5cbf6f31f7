recorder_sources += files(
  'default_plan.cpp',
  'signature.cpp',
  'symbols.cpp',
  'table/files.cpp',
  'table/network.cpp',
  'table/others.cpp',
  'table/processes.cpp',
)
