"""Writes small Massif files. A tree is (label, bytes, [children])."""

ROOT = "(heap allocation functions) malloc/new/new[], --alloc-fns, etc."


def site(name, size, *children, line=1):
    return (f"0x{sum(name.encode()) + line:X}: {name} (a.c:{line})", size, list(children))


def root(*children):
    return (ROOT, sum(child[1] for child in children), list(children))


def tree_text(tree, depth=0):
    label, size, children = tree
    lines = [f"{' ' * depth}n{len(children)}: {size} {label}\n"]
    return "".join(lines + [tree_text(child, depth + 1) for child in children])


def snapshot(number, heap, kind="empty", extra=0, stacks=0):
    """All but the tree. Its time is ten times its number."""
    return (
        f"#-----------\nsnapshot={number}\n#-----------\ntime={10 * number}\nmem_heap_B={heap}\n"
        f"mem_heap_extra_B={extra}\nmem_stacks_B={stacks}\nheap_tree={kind}\n"
    )


def profile(*snapshots, unit="ms", peak=None):
    """Each snapshot is a tree, or just the bytes of its heap."""
    parts = [f"desc: (none)\ncmd: ./a.out\ntime_unit: {unit}\n"]
    for number, tree in enumerate(snapshots):
        if isinstance(tree, int):
            parts.append(snapshot(number, tree))
        else:
            parts.append(snapshot(number, tree[1], "peak" if number == peak else "detailed"))
            parts.append(tree_text(tree))
    return "".join(parts)
