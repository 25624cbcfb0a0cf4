/* The x86-64 side of this folder's headers. Only this folder includes it. */
#pragma once

#include <Zydis/Zydis.h>

#include "isa/instruction.h"

bool ct_x86_decode(const uint8_t *code, size_t size, uint64_t address, CtInstruction *instruction);
