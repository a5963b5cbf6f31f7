tools_sources += files('folder.cpp', 'options.cpp', 'selection.cpp')
