//! `libomptarget.so`: target regions, and the data that they map.
//!
//! | Module | Its job |
//! |---|---|
//! | `entry` | The C symbols. Each decodes its arguments and makes one call |
//! | `clause`, `descriptor` | A construct's list items, and how clang describes those and its code |
//! | `gcc` | The same from gcc, whose constructs come by way of the runtime |
//! | `construct`, `routine` | What each construct and each `omp_target_*` routine does |
//! | `helpers` | The threads that wait for a GPU on behalf of `nowait` constructs |
//! | `map` | A device's data environment: what is mapped where, and when it is copied |
//! | `library`, `device` | The program's images, and the devices that they are loaded onto |
//! | `port` | The one way to a device's memory and kernels, which tells the tool of each use |
//! | `backend`, `cpu`, `cuda` | What a kind of device must do, and the two kinds |
//!
//! Addresses are plain numbers here. The program vouches for those that it passes, as it does to `memcpy`, and all
//! others are derived from them or come from a backend.

#[macro_use(entry)]
extern crate omp_abi;

mod backend;
mod clause;
mod construct;
mod cpu;
mod cuda;
mod descriptor;
mod device;
mod entry;
mod failure;
mod gcc;
mod handover;
mod helpers;
mod host;
mod library;
mod loader;
mod map;
mod port;
mod routine;
mod watch;
