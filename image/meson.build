image_libraries = [dependency('libelf'), dependency('libzstd'), dependency('liblz4'), dependency('libxxhash')]
image_lib = static_library('image', 'cubin_read.c', 'cubin_relocate.c', 'cubin_write.c', 'device_api.c',
                           'elf_writer.c', 'fatbin.c', 'image.c', 'lines_write.c', 'neighbours.c', 'refusals.c', 'selection.c',
                           dependencies: [util_dep, image_libraries])
image_dep = declare_dependency(link_with: image_lib, dependencies: [util_dep, image_libraries])
