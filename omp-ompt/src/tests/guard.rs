//! A panic detaches the tool.

use std::cell::RefCell;
use std::sync::Mutex;

use super::mock::Mock;
use crate::runtime::Guarded;
use crate::*;

thread_local!(static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

struct PanicsIn {
    method: &'static str,
    calls: Mutex<Vec<&'static str>>,
}

impl PanicsIn {
    fn guarded(method: &'static str) -> Guarded<Self> {
        Guarded::new(Self { method, calls: Mutex::default() }, |text| {
            WARNINGS.with_borrow_mut(|all| all.push(text.into()))
        })
    }

    fn enter(&self, method: &'static str) {
        self.calls.lock().unwrap().push(method);
        assert!(method != self.method, "broken {method}");
    }
}

impl OmptTool for PanicsIn {
    fn initialize(&self, _: &Inquiry) -> bool {
        self.enter("initialize");
        true
    }

    fn events(&self) -> Events {
        self.enter("events");
        Events::THREAD
    }

    fn thread_begin(&self, _: &Inquiry, _: &ThreadBegin) {
        self.enter("thread_begin");
    }

    fn thread_end(&self, _: &Inquiry, _: &ThreadEnd) {
        self.enter("thread_end");
    }

    fn finalize(&self) {
        self.enter("finalize");
    }
}

#[test]
fn a_panic_in_any_method_is_reported_once_and_is_the_last_call() {
    let life = ["initialize", "events", "thread_begin", "thread_end", "finalize"];
    for (index, method) in life.into_iter().enumerate() {
        let (mock, tool) = (Mock::leak(), PanicsIn::guarded(method));
        assert_eq!(mock.attach(&tool), method != "initialize");
        // Not through `emit`: another thread may have tested the event's bit before the panic.
        tool.thread_begin(&Inquiry::new(mock), &ThreadBegin::new(ThreadKind::Initial, &mock.thread));
        tool.thread_end(&Inquiry::new(mock), &ThreadEnd::new(&mock.thread));
        tool.finalize();

        assert_eq!(*tool.tool().calls.lock().unwrap(), life[..=index]);
        assert_eq!(mock.wanted().is_empty(), method != "finalize");
        let [warning] = &WARNINGS.take()[..] else { panic!("expected one warning for {method}") };
        assert!(warning.contains(&format!("in {method}: \"broken {method}\"")), "{warning}");
    }
}

#[test]
fn a_payload_that_panics_when_dropped_is_contained() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("again");
        }
    }
    struct Thrower;
    impl OmptTool for Thrower {
        fn events(&self) -> Events {
            std::panic::panic_any(Bomb)
        }
    }
    let tool = Guarded::new(Thrower, |_| ());
    assert_eq!(tool.events(), Events::empty());
    assert!(tool.is_detached());
}
