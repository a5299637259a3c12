# Choosing GPUs, and choosing and compiling an image, touch no GPU, so libcuda and the doorbell command share them.
loader_needs = [cuda_headers_dep, util_dep, image_dep, cache_dep, jit_dep, journal_dep, dependency('dl')]
loader_lib = static_library('loader', 'code.c', 'compile.c', 'options.c', 'variables.c', 'vendor_linker.c',
                            'visible_gpus.c', dependencies: loader_needs)
loader_dep = declare_dependency(link_with: loader_lib, dependencies: loader_needs)
