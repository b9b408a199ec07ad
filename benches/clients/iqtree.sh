# apt: iqtree
# shellcheck shell=bash
# A likelihood search on a short alignment: one small dynamic loop for each branch.
python3 - > a.fa <<'P'
import random
r=random.Random(1); s=[r.choices('ACGT',k=1500)]
while len(s)<24: p=s.pop(0); s+=[[r.choice('ACGT') if r.random()<.08 else x for x in p] for _ in 'ab']
for i,q in enumerate(s): print(f'>t{i}\n'+''.join(q))
P
iqtree2 -s a.fa -m GTR+G -seed 1 -n 10 -T $OMP_NUM_THREADS -redo -quiet
awk '/^Log-likelihood of the tree/ {printf "%.1f\n", $5}' a.fa.iqtree
