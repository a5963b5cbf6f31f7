replay_sources += files('check.cpp', 'repeat.cpp', 'rerun.cpp')
