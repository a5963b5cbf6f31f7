harness_sources += files('container.cpp', 'root_folder.cpp', 'seccomp.cpp')
harness_sources += embed.process('launch.sh')
