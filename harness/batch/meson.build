sources = files(
  'attempt.cpp',
  'capacity.cpp',
  'folder.cpp',
  'locks.cpp',
  'memory_budget.cpp',
  'plan.cpp',
  'policy_digest.cpp',
  'progress.cpp',
  'recorder_process.cpp',
  'scheduler.cpp',
  'slurm.cpp',
  'suite.cpp',
  'summary.cpp',
)
sources += embed.process('first_default_policy.toml')
