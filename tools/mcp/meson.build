tools_sources += files('detach.cpp', 'server.cpp')
