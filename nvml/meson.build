# These have a folder of their own, in the build and when installed, which only `doorbell run --soft` puts on the paths.
nvml_dir = stack_dir / 'nvml'
nvml = shared_library('nvidia-ml', 'devices.c', 'system.c', 'topology.c', 'unsupported.c', 'usage.c', soversion: '1',
                      dependencies: [util_dep, dependency('dl')], install: true,
                      install_dir: nvml_dir)
nvidia_smi = executable('nvidia-smi', 'smi/fields.c', 'smi/main.c', 'smi/query.c', 'smi/tables.c', link_with: nvml,
                        dependencies: util_dep, install: true, install_dir: nvml_dir, install_rpath: '$ORIGIN')
