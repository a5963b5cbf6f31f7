harness_sources += files(
  'damage.cpp',
  'entries.cpp',
  'lock.cpp',
  'machine_parts.cpp',
  'scratch.cpp',
  'store.cpp',
  'trace_notes.cpp',
  'user_namespace.cpp',
)
