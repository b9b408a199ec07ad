//! ICVs, control variables and tool data.

use std::ffi::{c_char, c_int};
use std::ptr::NonNull;

use omp_layout::{At, Task, Thread};

use super::debugger::{Debugger, Text};
use super::handles::Handle;
use super::icvs::{ICVS, Reader, Scope, Value};
use super::subjects::{Opened, Target};
use super::{Address, Out, answer, required};
use crate::{Error, Region, Result};

/// What a handle of some scope stands for.
enum Scoped {
    AddressSpace,
    Thread(At<Thread>),
    Parallel(Region),
    Task(At<Task>),
}

fn open(handle: Handle, scope: u32) -> Result<(Target, Scoped)> {
    let scopes = [Scope::AddressSpace, Scope::Thread, Scope::Parallel, Scope::ImplicitTask, Scope::Task];
    let (opened, scoped) = match required(scopes.into_iter().find(|&known| known as u32 == scope))? {
        Scope::AddressSpace => (Opened::space(handle)?, Scoped::AddressSpace),
        Scope::Thread => Opened::subject(handle).map(|(opened, thread)| (opened, Scoped::Thread(thread)))?,
        Scope::Parallel => Opened::subject(handle).map(|(opened, region)| (opened, Scoped::Parallel(region)))?,
        Scope::ImplicitTask | Scope::Task => Opened::subject(handle).map(|(opened, at)| (opened, Scoped::Task(at)))?,
    };
    Ok((opened.target, scoped))
}

/// An ICV that is listed for threads can also be asked of any task.
fn read(target: &Target, scoped: Scoped, id: u64) -> Result<Value> {
    let &(_, scope, reader) = required(usize::try_from(id).ok().and_then(|id| ICVS.get(id.checked_sub(1)?)))?;
    match (reader, scoped) {
        (Reader::Global(read), Scoped::AddressSpace) => read(target, target.globals()?),
        (Reader::Team(read), Scoped::Parallel(region)) => read(target, region.team),
        (Reader::Task(read), Scoped::Task(task)) => read(target, task),
        (Reader::Task(read), Scoped::Thread(thread)) if scope == Scope::Thread => {
            read(target, target.task_of(thread)?.ok_or(Error::Unavailable)?)
        }
        _ => Err(Error::BadInput),
    }
}

/// One allocation: the pointers, a null, and then the strings.
fn vector(strings: &[u8]) -> Result<*const *const c_char> {
    const POINTER: usize = size_of::<*const c_char>();
    let strings = || strings.split_inclusive(|&byte| byte == 0);
    let head = (strings().count() + 1) * POINTER;
    let mut block = Text::zeroed((head + strings().map(<[u8]>::len).sum::<usize>()) as u64)?;
    let (pointers, mut rest) = block.bytes().split_at_mut(head);
    for (pointer, string) in pointers.chunks_exact_mut(POINTER).zip(strings()) {
        let copy;
        (copy, rest) = rest.split_at_mut(string.len());
        copy.copy_from_slice(string);
        pointer.copy_from_slice(&copy.as_ptr().expose_provenance().to_ne_bytes());
    }
    Ok(block.hand_over().cast())
}

functions! {
    fn ompd_enumerate_icvs(
        space: Handle, current: u64, next: Out<u64>, name: Out<*const c_char>, scope: Out<Scope>, more: Out<c_int>
    ) {
        Opened::space(space)?;
        let (next, name, scope, more) = (required(next)?, required(name)?, required(scope)?, required(more)?);
        let row = required(usize::try_from(current).ok().and_then(|index| ICVS.get(index)))?;
        name.write(Text::of(row.0)?.hand_over());
        scope.write(row.1);
        next.write(current + 1);
        more.write((current + 1 < ICVS.len() as u64).into());
        Ok(())
    }

    /// Of a list it stores the first element, and says that the value is incomplete.
    fn ompd_get_icv_from_scope(handle: Handle, scope: u32, id: u64, value: Out<i64>) {
        let ((target, scoped), value) = (open(handle, scope)?, required(value)?);
        let (number, is_whole) = read(&target, scoped, id)?.number(&target)?;
        value.write(number);
        if is_whole { Ok(()) } else { Err(Error::Incomplete) }
    }

    fn ompd_get_icv_string_from_scope(handle: Handle, scope: u32, id: u64, string: Out<*const c_char>) {
        let (target, scoped) = open(handle, scope)?;
        answer(string, || read(&target, scoped, id)?.text(&target).map(Text::hand_over))
    }

    fn ompd_get_display_control_vars(space: Handle, variables: Out<*const *const c_char>) {
        let target = Opened::space(space)?.target;
        answer(variables, || {
            target.require_debugging()?;
            let strings = Value::Text(target.within(target.globals()?, target.layout.globals.variables));
            vector(strings.text(&target)?.bytes())
        })
    }

    fn ompd_rel_display_control_vars(variables: Option<&mut Option<NonNull<u8>>>) {
        let debugger = Debugger::get()?;
        let vector = required(required(variables)?.take())?;
        // SAFETY: the debugger gives back what `vector` made.
        unsafe { debugger.free(vector) };
        Ok(())
    }

    /// The data is a union, so it is given both as a value and as a pointer.
    fn ompd_get_tool_data(handle: Handle, scope: u32, value: Out<u64>, pointer: Out<Address>) {
        let ((target, scoped), value, pointer) = (open(handle, scope)?, required(value)?, required(pointer)?);
        let data = match scoped {
            Scoped::AddressSpace => return Err(Error::BadInput),
            Scoped::Thread(thread) => target.get(thread, target.layout.thread.data)?,
            Scoped::Parallel(region) => target.get(region.team, target.layout.team.data)?,
            Scoped::Task(task) => target.runner(task).and_then(|_| target.get(task, target.layout.task.data))?,
        };
        value.write(data);
        pointer.write(data.into());
        Ok(())
    }
}
