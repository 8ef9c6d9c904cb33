/* The files that package.c serves: a path, the bytes and a size for each. They are assembled and not
   compiled, so that a change to a script costs no time. */
	.macro bundle path
	.section .rodata
1:	.asciz "\path"
	.balign 8
2:	.incbin "\path"
3:	.section .data.rel.ro, "aw"
	.quad 1b, 2b, 3b - 2b
	.endm

	.section .data.rel.ro, "aw"
	.balign 8
	.globl api_bundled_files
	.hidden api_bundled_files
api_bundled_files:
	.include "bundled.s"
	.quad 0, 0, 0

	.section .note.GNU-stack, "", %progbits
