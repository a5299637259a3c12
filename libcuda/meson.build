# Choosing GPUs, and choosing and compiling an image, touch no GPU, so the doorbell command shares them.
offline_needs = [cuda_headers_dep, util_dep, image_dep, cache_dep, jit_dep, dependency('dl')]
offline_lib = static_library('offline', 'module/code.c', 'module/compile.c', 'module/options.c',
                             'module/vendor_linker.c', 'variables.c', 'visible.c', dependencies: offline_needs)
offline_dep = declare_dependency(link_with: offline_lib, dependencies: offline_needs)

# The driver's own GPU code is PTX. embed.process('NAME.ptx', extra_args: 'MAX_REGISTERS') defines NAME_cubin.
embed_ptx = executable('embed_ptx', 'embed_ptx.c', dependencies: [util_dep, jit_dep], build_by_default: false)
embed = generator(embed_ptx, output: '@BASENAME@_cubin.c',
                  arguments: ['@BASENAME@', '@EXTRA_ARGS@', '@INPUT@', '@OUTPUT@'])
embedded_cubins = [embed.process('device_runtime/routines.ptx', extra_args: '24'),
                   embed.process('builtin.ptx', extra_args: '0')]

libcuda_sources = files(
  'advice.c',
  'backlog.c',
  'builtin.c',
  'cell.c',
  'chain.c',
  'compute_mode.c',
  'context.c',
  'crossing.c',
  'device.c',
  'event.c',
  'fault.c',
  'heap.c',
  'init.c',
  'memory.c',
  'pinning.c',
  'queue.c',
  'record.c',
  'stacks.c',
  'staging.c',
  'stream.c',
  'thread.c',
  'transfer.c',
  'users.c',
  'wait.c',
  'calls/context_settings.c',
  'calls/contexts.c',
  'calls/copies.c',
  'calls/device_attributes.c',
  'calls/device_memory.c',
  'calls/devices.c',
  'calls/events.c',
  'calls/fills.c',
  'calls/host_memory.c',
  'calls/launches.c',
  'calls/location.c',
  'calls/logs.c',
  'calls/managed_memory.c',
  'calls/narrow_sizes.c',
  'calls/pointers.c',
  'calls/primary_context.c',
  'calls/profiler.c',
  'calls/resources.c',
  'calls/stream_values.c',
  'calls/streams.c',
  'calls/tensor_maps.c',
  'device_runtime/device_runtime.c',
  'device_runtime/print.c',
  'entry/export.c',
  'entry/results.c',
  'graph/action.c',
  'graph/allocation.c',
  'graph/capture.c',
  'graph/dot.c',
  'graph/edge.c',
  'graph/executable.c',
  'graph/graph.c',
  'graph/nodes.c',
  'graph/plan.c',
  'graph/structure_calls.c',
  'graph/update.c',
  'graph/user_object.c',
  'module/attributes.c',
  'module/function.c',
  'module/kernel.c',
  'module/library.c',
  'module/link.c',
  'module/managed.c',
  'module/module.c',
  'module/occupancy.c',
  'module/placement.c',
  'module/stack_use.c',
  'pool/calls.c',
  'pool/pool.c',
  'private/compiler_cache.c',
  'private/handshake.c',
  'private/storage.c',
  'private/tables.c',
  'sharing/events.c',
  'sharing/memory.c',
  'sharing/post.c',
  'texture/array.c',
  'texture/array_copies.c',
  'texture/format.c',
  'texture/objects.c',
  'texture/part.c',
  'texture/resource.c',
  'virtual/virtual.c',
)

# The generator looks through the sources for functions named api_cu*, and exports the rest as not supported.
entry_generator = [python, files('entry/generate.py')]
entry_inputs = files('entry/entry_points.txt') + driver_headers
api_header = custom_target('api.h', output: 'api.h', command: [entry_generator, 'header', '@OUTPUT@'],
                           depend_files: entry_inputs)
exports_source = custom_target('exports.c', output: 'exports.c', input: libcuda_sources, depend_files: entry_inputs,
                               command: [entry_generator, 'exports', '@OUTPUT@', '@INPUT@'])
coverage_arguments = [files('entry/generate.py'), 'coverage', meson.project_source_root() / 'docs/coverage.md',
                      libcuda_sources]
run_target('update-coverage', command: [python, coverage_arguments])

libcuda_product = {
  'sources': [libcuda_sources, api_header, exports_source, embedded_cubins],
  'dependencies': [offline_dep, dependency('libmd'), kmd_dep],
  # cuGetProcAddress gives our own functions even if a tool interposes the symbols. Our threads and exit
  # handlers outlive a dlclose, so the library stays.
  'link_args': ['-Wl,-Bsymbolic-functions', '-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete'],
}
