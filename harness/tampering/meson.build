harness_sources += files(
  'downloads.cpp',
  'file_calls.cpp',
  'guest_files.cpp',
  'inspection.cpp',
  'invocation.cpp',
  'machinery.cpp',
  'observation.cpp',
  'packages.cpp',
  'prediction.cpp',
  'python.cpp',
  'recorded.cpp',
  'shell_script.cpp',
)
