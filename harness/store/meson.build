harness_sources += files('lock.cpp', 'scratch.cpp', 'store.cpp', 'user_namespace.cpp')
