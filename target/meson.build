target_lib = static_library('target', 'target.c', include_directories: root_inc)
target_dep = declare_dependency(link_with: target_lib, include_directories: root_inc)
