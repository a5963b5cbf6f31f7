tools_sources += files('front.cpp', 'host_files.cpp', 'opening.cpp', 'outbox.cpp', 'protocol.cpp', 'served_episode.cpp', 'worker.cpp', 'worker_handle.cpp')
