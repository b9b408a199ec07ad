//! What a callback is lent when it runs constructs of its own. A process has one tool, so this is one test.
#![forbid(unsafe_code)]

use std::sync::Mutex;

use omp_core::ompt::*;
use omp_core::*;
use send_wrapper::SendWrapper;

/// The addresses of the words that it was lent: at once, in a region of its own, and in a task there.
#[derive(Default)]
struct Asker(Mutex<Vec<Vec<usize>>>);

impl OmptTool for Asker {
    fn events(&self) -> Events {
        Events::CONTROL_TOOL
    }

    fn control_tool(&self, rt: &Inquiry, _: &ControlTool) {
        let ask = SendWrapper::new(|| {
            let words = rt.ancestors().map(|task| std::ptr::from_ref(task.data).addr());
            self.0.lock().unwrap().push(words.collect());
        });
        ask();
        parallel_masked(|cx| {
            ask();
            cx.taskgroup(|cx| cx.task(|_| ask()));
        });
    }
}

#[test]
fn a_callback_is_lent_no_task_that_ends_before_it_does() {
    let tool = set_tool(Asker::default()).unwrap();
    let check = |depth| {
        control_tool(ControlCommand::FLUSH, 0, 0);
        let answers = std::mem::take(&mut *tool.0.lock().unwrap());
        assert_eq!(answers[0].len(), depth);
        assert_eq!(answers, [&answers[0][..]; 3]);
    };
    check(1);
    team().num_threads(1).parallel_masked(|cx| cx.taskgroup(|cx| cx.task(|_| check(3))));
}
