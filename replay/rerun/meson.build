replay_sources += files('check.cpp', 'folder.cpp', 'repeat.cpp', 'rerun.cpp', 'selection.cpp')
