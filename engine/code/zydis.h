/* Zydis, the decoder of instructions. Distributions have it only as a shared library, and the
 * worker is static, so the worker maps it itself. That waits for the first instruction, and so a
 * worker that decodes nothing pays nothing. */
#pragma once

#include <Zydis/Decoder.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False if the bytes begin with no valid instruction. */
bool zydis_decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *instruction,
                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);
