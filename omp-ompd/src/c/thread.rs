//! Thread handles and states.

use std::ffi::{c_char, c_int, c_void};

use omp_layout::{At, Field, Thread};
use omp_ompt::runtime::STATES;

use super::debugger::Text;
use super::handles::Handle;
use super::subjects::{Opened, Target, compare, follow, release};
use super::{Out, answer, required};
use crate::{Error, Region, Result};

// `ompd_thread_id_t`.
const PTHREAD: u64 = 0;
const LWP: u64 = 1;

/// Debuggers pass a kernel id in either four bytes or eight.
fn id_field(target: &Target, kind: u64, size: u64, id: *const c_void) -> Result<Field<Thread, u64>> {
    let (field, fits) = match kind {
        PTHREAD => (target.layout.thread.pthread, size == target.pointer_size().into()),
        LWP => (target.layout.thread.lwp, true),
        _ => return Err(Error::Unsupported),
    };
    required((fits && matches!(size, 4 | 8) && !id.is_null()).then_some(field))
}

functions! {
    fn ompd_get_thread_handle(space: Handle, kind: u64, size: u64, id: *const c_void, thread: Out<Handle>) {
        let opened = Opened::space(space)?;
        let field = id_field(&opened.target, kind, size, id)?;
        // SAFETY: the id has this size.
        let id = unsafe { if size == 4 { id.cast::<u32>().read_unaligned().into() } else { id.cast::<u64>().read_unaligned() } };
        answer(thread, || opened.new_handle(opened.target.thread_with(field, id)?))
    }

    fn ompd_get_thread_id(thread: Handle, kind: u64, size: u64, id: *mut c_void) {
        let (Opened { target, .. }, thread) = Opened::subject(thread)?;
        let value = target.get(thread, id_field(&target, kind, size, id)?)?;
        if !target.is_alive(thread)? {
            return Err(Error::Unavailable);
        }
        // SAFETY: there is room for an id of this size.
        unsafe {
            if size == 4 { id.cast::<u32>().write_unaligned(value as u32) } else { id.cast::<u64>().write_unaligned(value) }
        }
        Ok(())
    }

    fn ompd_get_thread_in_parallel(parallel: Handle, num: c_int, thread: Out<Handle>) {
        follow(parallel, thread, |target, region: Region| {
            let member = target.member(region.team, required(num.try_into().ok())?)?;
            let is_vacant = target.is_seat(member)? && !target.has_started(member)?;
            target.get(member, target.layout.member.thread)?.non_null().filter(|_| !is_vacant).ok_or(Error::Unavailable)
        })
    }

    fn ompd_thread_handle_compare(first: Handle, second: Handle, order: Out<c_int>) {
        compare::<At<Thread>>(first, second, order)
    }

    fn ompd_rel_thread_handle(thread: Handle) {
        release::<At<Thread>>(thread)
    }

    /// The wait id is optional.
    fn ompd_get_state(thread: Handle, state: Out<i64>, wait_id: Out<u64>) {
        let (opened, thread) = Opened::subject(thread)?;
        answer(state, || {
            let (state, id) = opened.target.state(thread)?;
            wait_id.map(|wait_id| wait_id.write(id));
            Ok(state as i64)
        })
    }

    fn ompd_enumerate_states(space: Handle, current: i64, next: Out<i64>, name: Out<*const c_char>, more: Out<i64>) {
        Opened::space(space)?;
        let (next, name, more) = (required(next)?, required(name)?, required(more)?);
        let mut rest = STATES.iter().skip_while(|&&(state, _)| i64::from(state) != current).skip(1);
        let &(state, text) = required(rest.next())?;
        name.write(Text::of(text.to_string_lossy())?.hand_over());
        next.write(state.into());
        more.write(rest.next().is_some().into());
        Ok(())
    }
}
