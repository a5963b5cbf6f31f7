sources = files(
  'batch.cpp',
  'capacity.cpp',
  'failure.cpp',
  'folder.cpp',
  'in_order.cpp',
  'locks.cpp',
  'memory_budget.cpp',
  'plan.cpp',
  'pool.cpp',
  'progress.cpp',
  'recording_job.cpp',
  'slurm.cpp',
  'suite.cpp',
  'summary.cpp',
  'worker.cpp',
)
sources += embed.process('first_default_policy.toml')
