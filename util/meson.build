util_lib = static_library('util', 'arena.c', 'array.c', 'file.c', 'host_modes.c', 'log.c', 'output.c', 'range_tree.c',
                          'ranges.c', 'repeats.c', 'reserve.c', 'size_index.c', 'sockets.c', 'thread.c',
                          'userfault.c', 'variable.c', include_directories: root_inc)
util_dep = declare_dependency(link_with: util_lib, include_directories: root_inc, dependencies: [m_dep, threads_dep])
