sass_library = static_library('sass', 'conflicts.c', 'decode.c', 'encode.c', 'operands.c', 'print.c', 'table.c', 'timing.c',
                              include_directories: root_inc, pic: true)
sass_dep = declare_dependency(link_with: sass_library, include_directories: root_inc,
                              dependencies: [m_dep, threads_dep])
