configure_file(output: 'options.h', configuration: {'CLOCK_REQUEST': get_option('clock_request')})
