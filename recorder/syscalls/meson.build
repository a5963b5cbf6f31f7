portable_sources += files('block.cpp', 'plan_codec.cpp')
