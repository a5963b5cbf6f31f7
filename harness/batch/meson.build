harness_sources += files(
  'attempt.cpp',
  'capacity.cpp',
  'folder.cpp',
  'locks.cpp',
  'memory_budget.cpp',
  'plan.cpp',
  'progress.cpp',
  'recorder_process.cpp',
  'scheduler.cpp',
  'slurm.cpp',
  'suite.cpp',
  'summary.cpp',
)
