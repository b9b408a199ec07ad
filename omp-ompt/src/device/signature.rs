//! The types of the C callbacks for device events.

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::Data;
use crate::abi::Lookup;

type Word = *const Data;
type Words = *const usize;

pub type DeviceInitialize = unsafe extern "C" fn(c_int, *const c_char, *const c_void, Option<Lookup>, *const c_char);
pub type DeviceFinalize = unsafe extern "C" fn(c_int);
pub type DeviceLoad = unsafe extern "C" fn(c_int, *const c_char, i64, usize, usize, usize, usize, u64);
pub type DeviceUnload = unsafe extern "C" fn(c_int, u64);
pub type Target = unsafe extern "C" fn(c_uint, c_uint, c_int, Word, Word, Word, usize);
pub type TargetDataOp =
    unsafe extern "C" fn(c_uint, Word, Word, Word, c_uint, usize, c_int, usize, c_int, usize, usize);
pub type TargetSubmit = unsafe extern "C" fn(c_uint, Word, Word, c_uint);
pub type TargetMap = unsafe extern "C" fn(Word, c_uint, Words, Words, Words, *const c_uint, usize);

pub type OlderTarget = unsafe extern "C" fn(c_uint, c_uint, c_int, Word, u64, usize);
pub type OlderDataOp = unsafe extern "C" fn(u64, u64, c_uint, usize, c_int, usize, c_int, usize, usize);
pub type OlderSubmit = unsafe extern "C" fn(u64, u64, c_uint);
pub type OlderMap = unsafe extern "C" fn(u64, c_uint, Words, Words, Words, *const c_uint, usize);
