test('image', executable('image_test', 'image_test.c', dependencies: image_dep), suite: suite, timeout: 120)
test('cubins', needs, suite: suite, timeout: 300,
     args: ['nvcc', 'nvdisasm', 'cuobjdump', '--', python.full_path(), files('check_cubins.py'),
            executable('rewrite', 'rewrite.c', dependencies: image_dep)])

# tests/jit/fuzz/libfuzzer.sh links and runs these with clang. Compiling them here keeps them in step with the code.
static_library('image_fuzzers', 'fuzz_cubin.c', 'fuzz_fatbin.c', dependencies: image_dep)
