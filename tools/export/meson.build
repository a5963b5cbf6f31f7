tools_sources += files('atif.cpp')
