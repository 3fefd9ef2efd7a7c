desc: xtree.produce_report
cmd: ./grow
time_unit: ms
#-----------
snapshot=0
#-----------
time=567
mem_heap_B=170000
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n3: 170000 curB : currently allocated Bytes
 n2: 170000 0x109170: xmalloc (g.c:3)
  n1: 120000 0x109180: leak (g.c:4)
   n0: 120000 0x1091BD: main (g.c:7)
  n1: 50000 0x109190: cache (g.c:5)
   n0: 50000 0x1091AF: main (g.c:7)
 n1: 0 0x1091A0: scratch (g.c:6)
  n0: 0 0x1091C2: main (g.c:7)
 n0: 0 0x1091DC: main (g.c:7)
#-----------
snapshot=1
#-----------
time=567
mem_heap_B=13
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n3: 13 curBk : currently allocated Blocks
 n2: 13 0x109170: xmalloc (g.c:3)
  n1: 12 0x109180: leak (g.c:4)
   n0: 12 0x1091BD: main (g.c:7)
  n1: 1 0x109190: cache (g.c:5)
   n0: 1 0x1091AF: main (g.c:7)
 n1: 0 0x1091A0: scratch (g.c:6)
  n0: 0 0x1091C2: main (g.c:7)
 n0: 0 0x1091DC: main (g.c:7)
#-----------
snapshot=2
#-----------
time=567
mem_heap_B=3770000
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n3: 3770000 totB : total allocated Bytes
 n1: 3600000 0x1091A0: scratch (g.c:6)
  n0: 3600000 0x1091C2: main (g.c:7)
 n2: 170000 0x109170: xmalloc (g.c:3)
  n1: 120000 0x109180: leak (g.c:4)
   n0: 120000 0x1091BD: main (g.c:7)
  n1: 50000 0x109190: cache (g.c:5)
   n0: 50000 0x1091AF: main (g.c:7)
 n0: 0 0x1091DC: main (g.c:7)
#-----------
snapshot=3
#-----------
time=567
mem_heap_B=25
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n3: 25 totBk : total allocated Blocks
 n2: 13 0x109170: xmalloc (g.c:3)
  n1: 12 0x109180: leak (g.c:4)
   n0: 12 0x1091BD: main (g.c:7)
  n1: 1 0x109190: cache (g.c:5)
   n0: 1 0x1091AF: main (g.c:7)
 n1: 12 0x1091A0: scratch (g.c:6)
  n0: 12 0x1091C2: main (g.c:7)
 n0: 0 0x1091DC: main (g.c:7)
#-----------
snapshot=4
#-----------
time=567
mem_heap_B=3600000
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n3: 3600000 totFdB : total Freed Bytes
 n0: 3600000 0x1091DC: main (g.c:7)
 n2: 0 0x109170: xmalloc (g.c:3)
  n1: 0 0x109180: leak (g.c:4)
   n0: 0 0x1091BD: main (g.c:7)
  n1: 0 0x109190: cache (g.c:5)
   n0: 0 0x1091AF: main (g.c:7)
 n1: 0 0x1091A0: scratch (g.c:6)
  n0: 0 0x1091C2: main (g.c:7)
#-----------
snapshot=5
#-----------
time=567
mem_heap_B=12
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n3: 12 totFdBk : total Freed Blocks
 n0: 12 0x1091DC: main (g.c:7)
 n2: 0 0x109170: xmalloc (g.c:3)
  n1: 0 0x109180: leak (g.c:4)
   n0: 0 0x1091BD: main (g.c:7)
  n1: 0 0x109190: cache (g.c:5)
   n0: 0 0x1091AF: main (g.c:7)
 n1: 0 0x1091A0: scratch (g.c:6)
  n0: 0 0x1091C2: main (g.c:7)
