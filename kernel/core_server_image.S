// The flattened core server. The build names the file.
    .section .rodata.core_server, "a"
    .balign 4096
    .globl core_server_image
core_server_image:
    .incbin CORE_SERVER_IMAGE
    .balign 4096

    .section .note.GNU-stack, "", %progbits
