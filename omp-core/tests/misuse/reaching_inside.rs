use omp_core::*;

fn taking_a_members_chunks_on_another_thread(data: &mut [u32]) {
    __private::for_pieces(team(), data, |_, mut pieces| {
        std::thread::scope(|scope| _ = scope.spawn(move || pieces.next().is_some()));
    });
}

struct Host;

impl ompt::runtime::Receiver for Host {
    fn deliver<E: ompt::runtime::Event>(_: impl FnOnce() -> Option<E>) {}
}

impl ompt::runtime::OffloadHost for Host {
    extern "C" fn encountering_task() -> *const ompt::Data {
        std::ptr::null()
    }

    extern "C" fn target_task() -> *const ompt::Data {
        std::ptr::null()
    }
}

fn main() {}
