vector_add = executable('vector_add', 'vector_add.c', dependencies: cuda_headers_dep, link_with: libcuda)
fatbin_by_hand = executable('fatbin_by_hand', 'fatbin_by_hand.c', dependencies: cuda_headers_dep,
                            link_with: libcudart['13'])
two_streams = executable('two_streams', 'two_streams.c', dependencies: cuda_headers_dep, link_with: libcuda)
