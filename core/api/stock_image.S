/* The image of the stock rules, as part of the C library. It is assembled and not compiled, so that
   a change to a script costs no time. */
	.section .rodata
	.globl ldag_stock_image, ldag_stock_image_size
	.hidden ldag_stock_image, ldag_stock_image_size
	.balign 16
ldag_stock_image:
	.incbin STOCK_IMAGE
.Lend:
	.balign 8
ldag_stock_image_size:
	.quad .Lend - ldag_stock_image

	.section .note.GNU-stack, "", @progbits
