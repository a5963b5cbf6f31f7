portable_sources += files('kernel_layout.cpp', 'link.cpp')
probe_sources = files(
  'capturer.cpp',
  'cpu.cpp',
  'free_pages.cpp',
  'gatherer.cpp',
  'plugin.cpp',
  'probe.cpp',
  'region.cpp',
  'tasks.cpp',
  'tracer.cpp',
)
