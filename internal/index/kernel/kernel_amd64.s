//go:build !purego

#include "textflag.h"

// How many blocks ahead to prefetch.
#define AHEAD 4

// func filterAVX2(codes *uint16, stride int, limits *uint16, columns int, blocks *uint32, count int, masks *uint32)
TEXT ·filterAVX2(SB), NOSPLIT, $0-56
	MOVQ  codes+0(FP), SI
	MOVQ  stride+8(FP), R8
	MOVQ  limits+16(FP), R9
	MOVQ  columns+24(FP), R10
	MOVQ  blocks+32(FP), R11
	MOVQ  count+40(FP), CX
	MOVQ  masks+48(FP), DI
	SHLQ  $1, R8             // Bytes in a column.
	MOVQ  R8, R12
	IMULQ R10, R12           // Bytes in a block.

block:
	MOVL  (R11), AX
	MOVL  AX, DX
	CMPQ  CX, $AHEAD
	JLE   start
	MOVL  (4*AHEAD)(R11), DX

start:
	IMULQ R12, AX
	IMULQ R12, DX
	ADDQ  SI, AX
	ADDQ  SI, DX
	VPXOR Y0, Y0, Y0         // Y0 and Y1 mark the lanes that have failed.
	VPXOR Y1, Y1, Y1
	XORQ  BX, BX

column:
	PREFETCHT0   (DX)
	VPBROADCASTW (R9)(BX*2), Y2
	VMOVDQU      (AX), Y3
	VMOVDQU      32(AX), Y4
	VPCMPGTW     Y2, Y3, Y3
	VPCMPGTW     Y2, Y4, Y4
	VPOR         Y3, Y0, Y0
	VPOR         Y4, Y1, Y1
	ADDQ         R8, AX
	ADDQ         R8, DX
	INCQ         BX
	CMPQ         BX, R10
	JLT          column

	// Packing works within halves, so the quarters need putting back in order.
	VPACKSSWB Y1, Y0, Y0
	VPERMQ    $0xD8, Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	MOVL      AX, (DI)
	ADDQ      $4, DI
	ADDQ      $4, R11
	DECQ      CX
	JNZ       block

	VZEROUPPER
	RET
