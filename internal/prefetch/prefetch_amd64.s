//go:build !purego

#include "textflag.h"

// func span(start unsafe.Pointer, size int)
TEXT ·span(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ size+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        line
	RET

// func each(base unsafe.Pointer, size int, indexes *uint32, count int, mask uint32)
TEXT ·each(SB), NOSPLIT, $0-36
	MOVQ base+0(FP), SI
	MOVQ size+8(FP), BX
	MOVQ indexes+16(FP), DI
	MOVQ count+24(FP), CX
	MOVL mask+32(FP), DX

index:
	MOVL       (DI), AX
	ANDL       DX, AX
	IMULQ      BX, AX
	ADDQ       SI, AX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(BX*1)
	ADDQ       $4, DI
	DECQ       CX
	JNZ        index
	RET
