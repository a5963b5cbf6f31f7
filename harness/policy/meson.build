harness_sources += files(
  'call_facts.cpp',
  'contacts.cpp',
  'file_tools.cpp',
  'judge.cpp',
  'links.cpp',
  'monitor.cpp',
  'patterns.cpp',
  'policy.cpp',
  'processes.cpp',
  'review.cpp',
)
harness_sources += embed.process('default.toml')
