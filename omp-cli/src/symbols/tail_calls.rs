//! Finds the jump by which a function has entered the runtime. The return address is then in that function's caller.
//!
//! It knows x86-64's instructions, and finds nothing in other code.

use std::collections::HashMap;
use std::ops::Range;

use object::{Architecture, Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

const CALL: &[u8] = &[0xe8];
const JUMP: &[u8] = &[0xe9];
const JUMP_THROUGH_MEMORY: &[u8] = &[0xff, 0x25];
/// What may stand before the jump in a stub: `endbr64`, and then `bnd`.
const STUB_PREFIXES: [&[u8]; 2] = [&[0xf3, 0x0f, 0x1e, 0xfa], &[0xf2]];
/// The length of the longest of those instructions, with its prefixes.
const LONGEST: u64 = 11;

pub struct Code<'a>(&'a object::File<'a>);

impl<'a> Code<'a> {
    pub fn of(file: &'a object::File<'a>) -> Option<Self> {
        (file.architecture() == Architecture::X86_64).then_some(Self(file))
    }

    /// What the call that returns to `address` has called, if it is a direct one.
    pub fn callee(&self, address: u64) -> Option<u64> {
        self.operand(address.checked_sub(CALL.len() as u64 + 4)?, CALL)
    }

    /// The addresses within `function` that jump to a routine of another file whose name passes `test`.
    pub fn jumps_out(&self, function: Range<u64>, test: impl Fn(&str) -> bool) -> Vec<u64> {
        let slots = self.imports();
        let jumps_out = |&at: &u64| {
            let slot = self.operand(self.operand(at, JUMP).unwrap_or(at), JUMP_THROUGH_MEMORY);
            slot.and_then(|slot| slots.get(&slot)).is_some_and(|name| test(name))
        };
        function.filter(jumps_out).collect()
    }

    /// The name of the routine whose address the loader puts in each slot.
    fn imports(&self) -> HashMap<u64, &'a str> {
        let symbols = self.0.dynamic_symbol_table();
        let named = self.0.dynamic_relocations().into_iter().flatten().filter_map(|(slot, relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            Some((slot, symbols.as_ref()?.symbol_by_index(index).ok()?.name().ok()?))
        });
        named.collect()
    }

    /// The address that the instruction at `address` refers to, if it has this `opcode`.
    fn operand(&self, address: u64, opcode: &[u8]) -> Option<u64> {
        let bytes = self.0.segments().find_map(|segment| segment.data_range(address, LONGEST).ok()?)?;
        let plain = STUB_PREFIXES.iter().fold(bytes, |bytes, prefix| bytes.strip_prefix(*prefix).unwrap_or(bytes));
        let (distance, rest) = plain.strip_prefix(opcode)?.split_first_chunk()?;
        (address + LONGEST - rest.len() as u64).checked_add_signed(i32::from_le_bytes(*distance).into())
    }
}
