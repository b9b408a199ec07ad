# conda: lammps=*=cpu*nompi*
# shellcheck shell=bash
# A 256-atom melt through the OPENMP package: several short regions a step.
cat > in.melt <<'P'
units lj
atom_style atomic
lattice fcc 0.8442
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 87287 loop geom
pair_style lj/cut 2.0
pair_coeff 1 1 1.0 1.0 2.0
neighbor 0.3 bin
neigh_modify every 10 delay 0 check no
fix 1 all nve
run 25000
print "energy $(etotal:%.12g) temp $(temp:%.12g)" file result.txt
P
lmp -sf omp -pk omp $OMP_NUM_THREADS -in in.melt -log none -screen none
cat result.txt   # bitwise only for one thread count and CPU type
