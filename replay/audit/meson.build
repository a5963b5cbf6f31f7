replay_sources += files('audit.cpp', 'scenario_check.cpp')
