use std::fs;

use super::Level::{Core, LastCache, Numa, Socket, Thread};
use super::synthetic::{EPYC, HYBRID, POWER, XEON};
use super::{CpuSet, Level, Topology};

fn listed(topology: &Topology, level: Level) -> Vec<String> {
    topology.units(level).iter().map(CpuSet::to_string).collect()
}

#[test]
fn a_set_holds_any_cpu_number_and_prints_as_runs() {
    let set: CpuSet = [5000, 0, 63, 64, 1, 2].into_iter().collect();
    assert_eq!((set.to_string(), set.len()), ("0-2,63-64,5000".into(), 6));
    assert!(set.contains(5000) && !set.contains(3) && !set.contains(1 << 30));
    assert_eq!(set.intersection(&(2..6000).step_by(4000).collect()), [2].into_iter().collect());
}

#[test]
fn every_unit_of_a_large_machine_is_found() {
    let expected =
        [(EPYC, [2, 8, 16, 128]), (XEON, [2, 4, 2, 48]), (POWER, [16, 16, 240, 240]), (HYBRID, [1, 1, 1, 16])];
    for (machine, counts) in expected {
        let topology = Topology::read(&machine.write().0, &machine.all());
        let levels = [(Socket, machine.socket), (Numa, machine.node), (LastCache, machine.cache), (Core, machine.core)];
        for ((level, unit_of), count) in levels.into_iter().zip(counts) {
            let units = topology.units(level);
            assert_eq!(units.len(), count, "{level:?} of {} CPUs", machine.cpus);
            units.iter().for_each(|unit| assert_eq!(*unit, machine.sharing(unit_of, unit.iter().next().unwrap())));
        }
        assert_eq!(topology.units(Thread).len() as u32, machine.cpus);
    }
}

#[test]
fn neighbours_in_hardware_are_neighbours_in_the_list() {
    let topology = Topology::read(&XEON.write().0, &XEON.all());
    assert_eq!(listed(&topology, Thread)[..4], ["0", "48", "4", "52"]);
    let cores = listed(&topology, Core);
    assert_eq!([&cores[11], &cores[12], &cores[24]], ["44,92", "2,50", "1,49"]);
}

#[test]
fn units_hold_only_the_allowed_cpus() {
    let topology = Topology::read(&EPYC.write().0, &(62..66).chain([190, 255]).collect());
    assert_eq!(listed(&topology, Socket), ["62-63,190", "64-65,255"]);
    assert_eq!(listed(&topology, Core), ["62,190", "63", "64", "65", "255"]);
}

#[test]
fn without_numa_or_cache_files_each_socket_is_one_domain() {
    let tree = XEON.write();
    fs::remove_dir_all(tree.0.join("node")).unwrap();
    fs::remove_dir_all(tree.0.join("cpu/cpu1/cache")).unwrap();
    let topology = Topology::read(&tree.0, &XEON.all());
    assert_eq!([Numa, LastCache, Core].map(|level| topology.units(level).len()), [2, 2, 48]);
}

#[test]
fn nodes_that_only_add_memory_are_no_domains() {
    let tree = XEON.write();
    tree.write("node/node8/cpumap", "00000000");
    tree.write("node/node9/cpumap", "ffffffff,ffffffff,ffffffff");
    assert_eq!(Topology::read(&tree.0, &XEON.all()).units(Numa).len(), 4);
}

#[test]
fn a_zero_byte_after_a_mask_is_ignored() {
    let tree = HYBRID.write();
    fs::write(tree.0.join("cpu/cpu0/topology/thread_siblings"), "00000003\n\0").unwrap();
    assert_eq!(Topology::read(&tree.0, &HYBRID.all()).units(Core).len(), 16);
}

#[test]
fn an_unreadable_topology_is_a_flat_list_of_the_allowed_cpus() {
    let (tree, allowed) = (HYBRID.write(), [0, 1, 9].into_iter().collect());
    let assert_flat = |topology| {
        assert_eq!(listed(&topology, Core), ["0", "1", "9"]);
        assert_eq!(listed(&topology, Socket), ["0-1,9"]);
    };
    assert_flat(Topology::read(&tree.0.join("absent"), &allowed));
    for junk in ["", "x", "e0", "100000001"] {
        fs::write(tree.0.join("cpu/cpu0/topology/core_siblings"), junk).unwrap();
        assert_flat(Topology::read(&tree.0, &allowed));
    }
}

#[test]
fn this_machines_units_cover_each_allowed_cpu_once() {
    let allowed = CpuSet::of_current_thread();
    let topology = Topology::of(&allowed);
    for level in [Socket, Numa, LastCache, Core, Thread] {
        let mut cpus: Vec<u32> = topology.units(level).iter().flat_map(CpuSet::iter).collect();
        cpus.sort_unstable();
        assert_eq!(cpus, allowed.iter().collect::<Vec<_>>());
    }
}

#[test]
fn the_default_team_fits_a_narrowed_mask() {
    if !super::CAN_BIND {
        return;
    }
    let narrowed = std::thread::spawn(|| {
        let last = CpuSet::of_current_thread().iter().last();
        let one: CpuSet = last.into_iter().collect();
        one.apply_to_current_thread().unwrap();
        let host = super::Host::current();
        assert_eq!((host.cpus, host.usable_cpus, super::current_cpu()), (one, 1, last));
    });
    narrowed.join().unwrap();
}
