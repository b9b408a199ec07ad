//! `__kmpc_atomic_<type>_<operation>`, which Intel's compilers call for `atomic` constructs.
//!
//! An operation's suffixes: `_rev` swaps the operands, `_cpt` returns the old or the new value, and `_float8` or
//! `_cmplx8` takes a wider operand. All of them come down to [`update`].

mod complex;
mod update;

use std::ffi::{c_int, c_void};

use complex::Complex;
use omp_engine::message::fatal;
use update::{Change, add, locked, update};

/// An entry that has the usual leading arguments, and acts on `target`.
macro_rules! atomic {
    ([$($name:tt)+] ($site:ident, $($parameters:tt)*) $(-> $result:ty)? = $body:expr) => {
        entry! {
            fn [__kmpc_atomic_ $($name)+]($site, floats; _loc: *const c_void, _gtid: i32, $($parameters)*) $(-> $result)? {
                // SAFETY: the compiler passes the addresses of the construct's variables, and the program may not
                // access the target at the same time except atomically.
                unsafe { $body }
            }
        }
    };
}

/// An entry that gives back a value: as its result, or, for `cmplx4`, through a pointer after the operand.
macro_rules! capture {
    ([cmplx4 $($name:tt)+] ($($first:tt)*) ($($last:tt)*) -> $type:ty = $value:expr) => {
        atomic!([cmplx4 $($name)+] ($($first)*, out: *mut $type, $($last)*) = out.write($value));
    };
    ($name:tt ($($first:tt)*) ($($last:tt)*) -> $type:ty = $value:expr) => {
        atomic!($name ($($first)*, $($last)*) -> $type = $value);
    };
}

/// The plain and capturing entries of one operation. `$change` performs it, and gives a [`Change`].
macro_rules! operation {
    ($id:tt $type:ty, $name:tt $($rev:ident)?, |$site:ident, $target:ident, $operand:ident| $change:expr) => {
        atomic!([$id $name $($rev)?] ($site, $target: *mut $type, $operand: $type) = _ = $change);
        capture!([$id $name _cpt $($rev)?] ($site, $target: *mut $type, $operand: $type) (wants_new: c_int) -> $type = {
            let Change { old, new } = $change;
            if wants_new != 0 { new } else { old }
        });
    };
}

/// Operations given as formulas of the target `x` and the operand `y`. One marked `_rev` has that form as well.
macro_rules! formulas {
    ($id:tt $type:ty, |$x:ident, $y:ident| $($name:ident $($rev:ident)? = $formula:expr;)+) => {
        $(formulas!(@one $id $type, $x $y $name [$($rev)?] $formula);)+
    };
    (@one $id:tt $type:ty, $x:ident $y:ident $name:ident [$($rev:ident)?] $formula:expr) => {
        operation!($id $type, $name, |site, target, $y| update(site, target, |$x: $type| $formula));
        $(operation!($id $type, $name $rev, |site, target, $x| update(site, target, |$y: $type| $formula));)?
    };
}

/// Updates by an operand of a wider type.
macro_rules! mixed {
    ($id:tt $type:ty, $wide_id:tt $wide:ty, |$x:ident, $y:ident| $($name:ident = $formula:expr;)+) => {$(
        atomic!([$id $name $wide_id] (site, target: *mut $type, $y: $wide) = _ = update(site, target, |$x| $formula));
    )+};
}

macro_rules! read_write_swap {
    ($id:tt $type:ty) => {
        atomic!([$id _rd] (site, target: *mut $type) -> $type = update(site, target, |x| x).old);
        atomic!([$id _wr] (site, target: *mut $type, y: $type) = _ = update(site, target, |_| y));
        capture!([$id _swp] (site, target: *mut $type, y: $type) () -> $type = update(site, target, |_| y).old);
    };
}

/// The operations whose result depends on whether the type has a sign.
macro_rules! divide_and_shift {
    ($id:tt $type:ty) => {
        formulas! { $id $type, |x, y|
            _div _rev = if y == 0 { fatal("an atomic construct divided by zero.") } else { x.wrapping_div(y) };
            _shr _rev = i128::from(x).wrapping_shr(y as u32) as $type;
        }
    };
}

macro_rules! integers {
    ($($bytes:tt: $id:tt $type:ty, $unsigned_id:tt $unsigned:ty;)+) => {$(
        read_write_swap!($id $type);
        divide_and_shift!($id $type);
        divide_and_shift!($unsigned_id $unsigned);
        operation!($id $type, _add, |site, target, y| add(site, target, y));
        operation!($id $type, _sub, |site, target, y| add(site, target, y.wrapping_neg()));
        operation!($id $type, _sub _rev, |site, target, y| update(site, target, |x| y.wrapping_sub(x)));
        formulas! { $id $type, |x, y|
            _mul = x.wrapping_mul(y);
            _shl _rev = i64::from(x).wrapping_shl(y as u32) as $type;
            _andb = x & y;
            _orb = x | y;
            _xor = x ^ y;
            _neqv = x ^ y;
            _eqv = x ^ !y;
            _andl = (x != 0 && y != 0).into();
            _orl = (x != 0 || y != 0).into();
            _min = x.min(y);
            _max = x.max(y);
        }
        mixed! { $id $type, _float8 f64, |x, y|
            _mul = (x as f64 * y) as i64 as $type;
            _div = (x as f64 / y) as i64 as $type;
        }

        atomic!([bool_ $bytes _cas] (site, target: *mut $type, expected: $type, new: $type) -> bool =
            update(site, target, replace(expected, new)).old == expected);
        atomic!([val_ $bytes _cas] (site, target: *mut $type, expected: $type, new: $type) -> $type =
            update(site, target, replace(expected, new)).old);
        atomic!([bool_ $bytes _cas_cpt] (site, target: *mut $type, expected: $type, new: $type, out: *mut $type) -> bool = {
            let old = update(site, target, replace(expected, new)).old;
            if old != expected {
                out.write(old);
            }
            old == expected
        });
        atomic!([val_ $bytes _cas_cpt] (site, target: *mut $type, expected: $type, new: $type, out: *mut $type) -> $type = {
            let change = update(site, target, replace(expected, new));
            out.write(change.new);
            change.old
        });

        // Any type of this size, with the operation as a function.
        atomic!([$bytes] (site, target: *mut $type, operand: *mut c_void, combine: Combine) = {
            update(site, target, |mut old| {
                let mut new: $type = 0;
                combine((&raw mut new).cast(), (&raw mut old).cast(), operand);
                new
            });
        });
    )+};
}

/// Real and complex types. `$narrow` converts a result from double precision, in which all of them compute.
macro_rules! arithmetic {
    ($id:tt $type:ty, $wide:ty, $narrow:expr $(, $wide_id:tt)?) => {
        read_write_swap!($id $type);
        formulas! { $id $type, |x, y|
            _add = $narrow(<$wide>::from(x) + <$wide>::from(y));
            _sub _rev = $narrow(<$wide>::from(x) - <$wide>::from(y));
            _mul = $narrow(<$wide>::from(x) * <$wide>::from(y));
            _div _rev = $narrow(<$wide>::from(x) / <$wide>::from(y));
        }
        $(mixed! { $id $type, $wide_id $wide, |x, y|
            _add = $narrow(<$wide>::from(x) + y);
            _sub = $narrow(<$wide>::from(x) - y);
            _mul = $narrow(<$wide>::from(x) * y);
            _div = $narrow(<$wide>::from(x) / y);
        })?
    };
}

/// As in C, a comparison with NaN leaves the target alone.
macro_rules! real_extremes {
    ($($id:tt $type:ty),+) => {$(
        formulas! { $id $type, |x, y|
            _min = if y < x { y } else { x };
            _max = if y > x { y } else { x };
        }
    )+};
}

/// Types too large for any instruction, with the operation as a function.
macro_rules! large {
    ($($bytes:tt)+) => {$(
        atomic!([$bytes] (site, target: *mut c_void, operand: *mut c_void, combine: Combine) =
            locked(site, || combine(target, target, operand)));
    )+};
}

type Combine = unsafe extern "C" fn(result: *mut c_void, target: *mut c_void, operand: *mut c_void);

fn replace<T: Copy + Eq>(expected: T, new: T) -> impl Fn(T) -> T {
    move |old| if old == expected { new } else { old }
}

fn to_single(value: f64) -> f32 {
    value as f32
}

integers! {
    1: fixed1 i8, fixed1u u8;
    2: fixed2 i16, fixed2u u16;
    4: fixed4 i32, fixed4u u32;
    8: fixed8 i64, fixed8u u64;
}
arithmetic!(float4 f32, f64, to_single, _float8);
arithmetic!(float8 f64, f64, f64::from);
arithmetic!(cmplx4 Complex<f32>, Complex<f64>, Complex::to_single, _cmplx8);
arithmetic!(cmplx8 Complex<f64>, Complex<f64>, Complex::<f64>::from);
real_extremes!(float4 f32, float8 f64);
large!(10 16 20 32);

entry! {
    fn __kmpc_atomic_start(site;) {
        crate::abi::begin_atomic(site);
    }

    fn __kmpc_atomic_end(site;) {
        crate::abi::end_atomic(site);
    }
}
