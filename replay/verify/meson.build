replay_sources += files(
  'evidence.cpp',
  'seal_check.cpp',
  'step_check.cpp',
  'verify.cpp',
)
