sources = files(
  'agent_loop.cpp',
  'api_machine.cpp',
  'episode.cpp',
  'guest.cpp',
  'losses.cpp',
  'perimeter.cpp',
  'reward.cpp',
  'step_files.cpp',
  'steps.cpp',
)
